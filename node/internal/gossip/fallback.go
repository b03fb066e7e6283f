package gossip

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Where UDP to a peer works badly and TCP works, all messages to it go over TCP.
// Any sign of loss leads to a diagnosis of the path, which decides that.

const (
	// A diagnosis sends samplePings small pings and as many large ones, sampleGap
	// apart. UDP is given up if fewer than half of either come back, and is taken
	// up again only if nearly all do.
	samplePings = 8
	sampleGap   = 50 * time.Millisecond
	// diagnosisGap spaces the diagnoses of a path, and retryUDPAfter those of a bad one.
	diagnosisGap  = 5 * time.Second
	retryUDPAfter = 30 * time.Second
	// maxDiagnoses bounds the traffic of a node that has trouble with all its peers.
	maxDiagnoses = 16
	// namedPeers is how many a warning lists.
	namedPeers = 5
)

// udpFault says what is wrong with UDP to some peers, with a verb for their names.
type udpFault string

const (
	udpWorks    udpFault = ""
	udpBlocked  udpFault = "no UDP passes between this node and %s; open the gossip port for UDP on both"
	udpOutbound udpFault = "UDP from this node does not reach %s; open the gossip port there for UDP"
	udpInbound  udpFault = "UDP from %s does not reach this node; open the gossip port here for UDP"
	udpLarge    udpFault = "large UDP packets are lost between this node and %s; the path must carry 1,400 bytes, so check its MTU"
	udpLossy    udpFault = "many UDP packets are lost between this node and %s; check the link and any rate limit"
)

func (f udpFault) warning(peers []string) string {
	names := strings.Join(peers[:min(len(peers), namedPeers)], ", ")
	if more := len(peers) - namedPeers; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf(string(f), names) + ". Messages go over TCP meanwhile, which is slower"
}

// udpWarnings returns a warning for each fault that stands.
func (g *Gossip) udpWarnings() (warnings []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	peers := map[udpFault][]string{}
	for _, p := range g.others(hasBadUDP) {
		peers[p.path.udp] = append(peers[p.path.udp], p.name)
	}
	for _, fault := range slices.Sorted(maps.Keys(peers)) {
		warnings = append(warnings, fault.warning(peers[fault]))
	}
	return warnings
}

func hasBadUDP(p *peer) bool { return p.state == Alive && p.path.udp != udpWorks }

func (g *Gossip) avoidsUDP(to target) (avoids bool) {
	g.withPath(to, func(p *path) { avoids = p.udp != udpWorks })
	return avoids
}

// withPath calls use under g.mu, if the target is a member at that address.
func (g *Gossip) withPath(to target, use func(*path)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p := g.peers[to.name]; p != nil && p != g.self && p.addr == to.addr {
		use(&p.path)
	}
}

// suspectUDP has a path diagnosed, after a sign that packets are lost on it.
func (g *Gossip) suspectUDP(to target) {
	g.withPath(to, func(p *path) {
		if p.udp == udpWorks {
			g.startDiagnosis(g.peers[to.name], diagnosisGap)
		}
	})
}

// retryUDP looks whether the bad paths have healed.
func (g *Gossip) retryUDP() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.others(hasBadUDP) {
		g.startDiagnosis(p, retryUDPAfter)
	}
}

// startDiagnosis starts one unless the last began within gap. It needs g.mu.
func (g *Gossip) startDiagnosis(p *peer, gap time.Duration) {
	if p.state != Alive || time.Since(p.path.diagnosed) < gap || g.diagnoses >= maxDiagnoses {
		return
	}
	g.diagnoses++
	p.path.diagnosed = time.Now()
	to, was := p.target(), p.path.udp
	g.spawn(func() {
		fault := g.diagnose(to, was)
		g.withPath(to, func(p *path) { p.udp = fault })
		g.mu.Lock()
		g.diagnoses--
		g.mu.Unlock()
		switch fault {
		case was:
		case udpWorks:
			g.log.Info("UDP is in use again", "peer", to.name)
		default:
			g.log.Warn(fault.warning([]string{to.name}))
		}
	})
}

// diagnose pings a peer in every way, and returns the reason to prefer TCP, if any.
func (g *Gossip) diagnose(to target, was udpFault) udpFault {
	enough := samplePings / 2
	if was != udpWorks {
		enough = samplePings - 1
	}
	// The packets follow an answer over TCP, which waits out a short cut of the whole
	// path. Sent together, they would be lost in it and UDP would get the blame.
	if g.tally(to, 1, 1, viaTCP)[viaTCP] == 0 {
		return udpWorks // TCP is no better
	}
	back := g.tally(to, samplePings, enough, viaUDP, viaLargeUDP)
	if min(back[viaUDP], back[viaLargeUDP]) >= enough {
		return udpWorks
	}
	maps.Copy(back, g.tally(to, samplePings/2, 1, viaTCP, outByTCP, backByTCP))
	switch {
	case back[viaTCP] == 0:
		return udpWorks
	case back[viaUDP] >= samplePings-2 && back[viaLargeUDP] == 0:
		return udpLarge
	case back[viaUDP]+back[viaLargeUDP] > 0 || back[outByTCP] > 0 && back[backByTCP] > 0:
		return udpLossy
	case back[outByTCP] > 0:
		return udpOutbound
	case back[backByTCP] > 0:
		return udpInbound
	}
	return udpBlocked
}

// tally sends n pings by each route, and counts the answers until each has enough.
func (g *Gossip) tally(to target, n, enough int, routes ...route) map[route]int {
	pings := g.pinger(to)
	defer pings.close()
	for range n {
		for _, r := range routes {
			pings.send(r)
		}
		g.sleep(sampleGap)
	}
	back := map[route]int{}
	deadline := time.Now().Add(probeTime)
	for slices.ContainsFunc(routes, func(r route) bool { return back[r] < enough }) {
		answer, ok := pings.await(time.Until(deadline))
		if !ok {
			break
		}
		back[answer.route]++
	}
	return back
}
