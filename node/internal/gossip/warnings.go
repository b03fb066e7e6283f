package gossip

import (
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// A warning lasts for warningLife after its cause was last seen.
	warningLife = 5 * time.Minute
	// maxWarnings keeps a stranger from filling the memory or the log.
	maxWarnings = 16

	advertiseAdvice = "check that its --advertise is the address at which others reach it, and that the port is open"
	keyAdvice       = "its gossip key differs from this node's, or only one of them has a key; give all nodes the same key"
)

// Warnings returns what has lately gone wrong that needs a person.
func (g *Gossip) Warnings() []string {
	udp := g.udpWarnings()
	g.warnings.mu.Lock()
	defer g.warnings.mu.Unlock()
	return append(slices.Sorted(maps.Keys(g.warnings.seen)), udp...)
}

type warnings struct {
	log  *slog.Logger
	mu   sync.Mutex
	seen map[string]time.Time
}

// add logs a warning unless it stands already.
func (w *warnings) add(text string) {
	w.mu.Lock()
	_, standing := w.seen[text]
	kept := standing || len(w.seen) < maxWarnings
	if kept {
		w.seen[text] = time.Now()
	}
	w.mu.Unlock()
	if kept && !standing {
		w.log.Warn(text)
	}
}

// withdraw ends the warnings that start so, as their cause is gone.
func (w *warnings) withdraw(prefix string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.seen, func(text string, _ time.Time) bool { return strings.HasPrefix(text, prefix) })
}

func (w *warnings) expire(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.seen, func(_ string, last time.Time) bool { return now.Sub(last) > warningLife })
}

// memberlistLog passes memberlist's log on. Nearly all of it, errors included,
// tells of the routine loss of packets and peers, and is kept for debugging.
type memberlistLog struct{ *Gossip }

func (l memberlistLog) Write(b []byte) (int, error) {
	_, line, _ := strings.Cut(strings.TrimSpace(string(b)), "memberlist: ")
	_, from, inbound := strings.Cut(line, " from=")
	switch {
	case l.ctx.Err() != nil:
	case inbound && isKeyFault(line):
		host, _, _ := net.SplitHostPort(from) // The port of a stream differs each time.
		l.warnings.add("refused a node at " + host + ": " + keyAdvice)
	case inbound && strings.Contains(line, "ping for unexpected node '"+l.name+"#"):
		if addr, err := netip.ParseAddrPort(from); err == nil { // It looks for an earlier run.
			l.soughtBy(addr)
		}
	case strings.Contains(line, "handler queue full"):
		l.warnings.add("gossip arrives faster than this node handles it; it may be short of CPU")
	default:
		l.log.Debug(line, "source", "memberlist")
	}
	return len(b), nil
}

func isKeyFault(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "decrypt") || strings.Contains(text, "encryption is")
}
