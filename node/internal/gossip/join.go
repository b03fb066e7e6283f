package gossip

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// startTime bounds how long Start waits for seeds that do not answer.
	startTime = 5 * time.Second
	// A seed is tried again after seedRetry, then twice as long each time up to maxSeedRetry.
	seedRetry    = time.Second
	maxSeedRetry = 16 * time.Second
	// relistEvery spaces out the full exchanges of state that mend memberlist's view.
	relistEvery = 4 * time.Second
)

// refusal is a reason not to join that only a person can remove.
type refusal string

func (r refusal) Error() string { return string(r) }

func duplicateError(name string, addr netip.AddrPort) error {
	return refusal(fmt.Sprintf("the name %q is taken by a live node at %s; give each node a name of its own", name, addr))
}

// joinFirst tries the seeds and the saved roster together, until one lets this
// node in. It fails only if a seed is foreign or the name is taken.
func (g *Gossip) joinFirst() error {
	results := make(chan error, len(g.config.Seeds)+1)
	for _, seed := range g.config.Seeds {
		go func() { results <- g.joinSeed(seed) }()
	}
	go func() { results <- g.joinSaved() }()
	timeout := time.After(startTime)
	for range cap(results) {
		select {
		case err := <-results:
			if _, refused := errors.AsType[refusal](err); err == nil || refused {
				return err
			}
		case <-timeout:
			return nil
		}
	}
	return nil
}

var errNobody = errors.New("nobody new to join")

// joinSaved joins the first member of the saved roster that answers.
func (g *Gossip) joinSaved() error {
	g.mu.Lock()
	saved := targets(g.others(func(*peer) bool { return true }))
	g.mu.Unlock()
	answers := make(chan *target, len(saved))
	for _, node := range saved {
		go func() {
			if g.probe(node) {
				answers <- &node
			} else {
				answers <- nil
			}
		}()
	}
	for range saved {
		if node := <-answers; node != nil {
			return g.join(node.addr)
		}
	}
	return errNobody
}

// joinSeed joins a seed, at the first of its addresses that is no live member's.
func (g *Gossip) joinSeed(seed string) error {
	addrs, err := resolve(g.ctx, seed)
	if err != nil {
		g.log.Debug("cannot resolve a seed", "seed", seed, "error", err)
		return err
	}
	err = errNobody
	for _, addr := range addrs {
		if !g.isListedAt(addr) {
			err = g.join(addr)
			if _, refused := errors.AsType[refusal](err); err == nil || refused {
				break
			}
		}
	}
	if err == nil || errors.Is(err, errNobody) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.unmet = slices.DeleteFunc(g.unmet, func(other string) bool { return other == seed })
	}
	return err
}

func (g *Gossip) isListedAt(addr netip.AddrPort) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.sorted, func(p *peer) bool { return p.addr == addr && p.state == Alive && g.listed[p.identity] })
}

// join exchanges all state with the node at addr.
func (g *Gossip) join(addr netip.AddrPort) error {
	_, err := g.list.Load().Join([]string{addr.String()})
	if err == nil {
		g.spawn(g.checkHeard)
		return nil
	}
	// memberlist passes on only the text of an error.
	if _, reason, refused := strings.Cut(err.Error(), refusedMark); refused {
		return refusal(fmt.Sprintf("cannot join %s: %s", addr, strings.TrimSpace(reason)))
	}
	if isKeyFault(err.Error()) {
		g.warnings.add(fmt.Sprintf("cannot join %s: %s", addr, keyAdvice))
	}
	return err
}

// A join runs over a stream that the newcomer opens, so it works whatever address
// that advertises. All else is sent to that address. Both sides check it.

func (g *Gossip) checkHeard() {
	if !g.heard.Load() && g.sleep(startTime) && !g.heard.Load() {
		g.warnings.add(fmt.Sprintf("this node reaches its peers, but nothing comes back to %s by UDP or TCP; %s", g.Addr(), advertiseAdvice))
	}
}

func (g *Gossip) checkAdvertised(newcomer target) {
	for range unreachableAfter {
		if _, answered := g.reach(newcomer); answered || g.ctx.Err() != nil {
			return
		}
	}
	g.warnings.add(fmt.Sprintf("node %q asked to join, but does not answer at %s by UDP or TCP; %s", newcomer.name, newcomer.addr, advertiseAdvice))
}

// retrySeed keeps a seed joined. It may start late, or come back knowing nobody.
func (g *Gossip) retrySeed(seed string) {
	for wait := seedRetry; g.sleep(wait); wait = min(2*wait, maxSeedRetry) {
		// Joining cannot be cancelled, so Shutdown does not wait for it.
		tried := make(chan error, 1)
		go func() { tried <- g.joinSeed(seed) }()
		select {
		case <-tried:
		case <-g.ctx.Done():
		}
	}
}

// relist joins a peer that answers us but that memberlist has given up on. That is
// how memberlist's two halves meet again after a split.
func (g *Gossip) relist() {
	g.mu.Lock()
	defer g.mu.Unlock()
	answering := g.others(func(p *peer) bool { return g.doubted(p) && time.Since(p.path.answered) < relistEvery })
	for _, to := range targets(sample(answering, 1)) {
		go func() { g.logUnsent(to, g.join(to.addr)) }()
	}
}

// resolve looks up HOST or HOST:PORT.
func resolve(ctx context.Context, address string) ([]netip.AddrPort, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.AddrPort{netip.AddrPortFrom(ip.Unmap(), port)}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	addrs := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		addrs[i] = netip.AddrPortFrom(ip.Unmap(), port)
	}
	// IPv4 first, so that all nodes take "localhost" for the same address.
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return addrs, err
}

func splitAddress(address string) (host string, port uint16, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return strings.Trim(address, "[]"), defaultPort, nil
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return "", 0, fmt.Errorf("address %q needs a port from 0 to 65535", address)
	}
	return host, uint16(number), nil
}
