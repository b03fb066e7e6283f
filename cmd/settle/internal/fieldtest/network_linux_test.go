package fieldtest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// namespace is a network namespace that has no name, and lasts only while a child
// process holds it. So even a test that is killed leaves none behind.
type namespace struct {
	t   *testing.T
	pid int
}

func newNamespace(t *testing.T) namespace {
	holder := command("sleep", "3600")
	holder.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET
	n := namespace{t, spawn(t, holder).Process.Pid}
	n.run("ip link set lo up")
	return n
}

func (n namespace) path() string { return fmt.Sprintf("/proc/%d/ns/net", n.pid) }

// enter returns a command line that runs args inside.
func (n namespace) enter(args ...string) []string {
	return append([]string{"nsenter", "--net=" + n.path()}, args...)
}

func (n namespace) run(format string, args ...any) {
	n.t.Helper()
	run(n.t, n.enter("sh", "-ec", fmt.Sprintf(format, args...))...)
}

// serve runs a program until the test ends. VDE's programs quit when their input does.
func (n namespace) serve(args ...string) {
	cmd := command(n.enter(args...)...)
	cmd.Stderr = n.t.Output()
	_ = must(cmd.StdinPipe())
	spawn(n.t, cmd)
}

// inside calls open in the namespace. A socket stays where it was made.
func inside[Socket any](n namespace, open func() (Socket, error)) (none Socket, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	host := must(os.Open("/proc/thread-self/ns/net"))
	defer host.Close()
	guest, err := os.Open(n.path())
	if err != nil {
		return none, err
	}
	defer guest.Close()
	if err := unix.Setns(int(guest.Fd()), unix.CLONE_NEWNET); err != nil {
		return none, err
	}
	defer func() { must(0, unix.Setns(int(host.Fd()), unix.CLONE_NEWNET)) }()
	return open()
}

func (n namespace) dial(ctx context.Context, network, address string) (net.Conn, error) {
	return inside(n, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, network, address) })
}

func (n namespace) httpClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: n.dial}}
}

// network is a star of namespaces around a bridge, which has a namespace of its own.
// Nothing links it to the machine's network.
type network struct {
	hub   namespace
	hosts map[string]namespace // by IP address
}

func newNetwork(t *testing.T) *network {
	var lacks []string
	if os.Geteuid() != 0 {
		lacks = append(lacks, "root")
	}
	for program, debian := range map[string]string{
		"ip": "iproute2", "nsenter": "util-linux", "nft": "nftables", "vde_switch": "vde-switch", "wirefilter": "vde-wirefilter",
	} {
		if _, err := exec.LookPath(program); err != nil {
			lacks = append(lacks, fmt.Sprintf("%s (Debian's package %s)", program, debian))
		}
	}
	if slices.Sort(lacks); len(lacks) > 0 {
		t.Fatal("this test lacks ", strings.Join(lacks, ", "))
	}
	n := &network{hub: newNamespace(t), hosts: map[string]namespace{}}
	n.hub.run("ip link add core up type bridge")
	return n
}

// attach adds a host whose link to the bridge takes delay each way.
func (n *network) attach(delay time.Duration) (ip string, host namespace) {
	t, i := n.hub.t, len(n.hosts)+1
	ip, host = fmt.Sprintf("192.0.2.%d", i), newNamespace(t)
	n.hosts[ip] = host
	n.hub.run(`
		ip link add edge%[1]d up type bridge
		ip link add link%[1]d up master edge%[1]d type veth peer name eth0 netns %[2]d
		ip tuntap add near%[1]d mode tap; ip link set near%[1]d up master edge%[1]d
		ip tuntap add far%[1]d mode tap; ip link set far%[1]d up master core`, i, host.pid)
	host.run("ip address add %s/24 dev eth0; ip link set eth0 up", ip)

	// Unlike netem, wirefilter needs nothing of the kernel but tap devices.
	sockets := filepath.Join(t.TempDir(), "vde")
	n.hub.serve("vde_switch", "--hub", "--tap", fmt.Sprint("near", i), "--sock", sockets)
	within(t, 30*time.Second, "vde_switch listens", func() error {
		_, err := os.Stat(filepath.Join(sockets, "ctl"))
		return err
	})
	n.hub.serve("wirefilter", "-v", fmt.Sprintf("%s:tap://far%d", sockets, i), "-d", strconv.FormatInt(delay.Milliseconds(), 10))
	return ip, host
}

// cutOff silently drops all packets between one host and the rest, until heal is called.
func (n *network) cutOff(ip string) (heal func()) {
	for other, host := range n.hosts {
		from := ip
		if other == ip {
			from = "!= " + ip
		}
		host.run(`nft 'add table ip cut; add chain ip cut in { type filter hook input priority 0; }; add rule ip cut in ip saddr %s drop'`, from)
	}
	return func() {
		for _, host := range n.hosts {
			host.run("nft delete table ip cut")
		}
	}
}
