package fieldtest

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// smallDisk puts an agent's data on a tmpfs, and returns the path of that disk. It
// is in a mount namespace that ends with the test, so nothing stays mounted.
func smallDisk(t *testing.T, a *agent) string {
	if os.Geteuid() != 0 {
		t.Skip("mounting a small disk needs root")
	}
	holder := command("sleep", "3600")
	holder.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	proc := fmt.Sprint("/proc/", spawn(t, holder).Process.Pid)
	a.prefix = []string{"nsenter", "--mount=" + proc + "/ns/mnt"}
	check(t, os.Mkdir(a.dataDir, 0o700))
	run(t, append(a.prefix, "mount", "-t", "tmpfs", "-o", "size=2m,mode=700", "tmpfs", a.dataDir)...)
	return filepath.Join(proc, "root", a.dataDir)
}

func TestFullDisk(t *testing.T) {
	a := newAgent(t, "cramped")
	ballast := filepath.Join(smallDisk(t, a), "ballast")
	a.start()
	a.place(pipeline("before", a, "demand: {cpu: 1}"))
	if err := os.WriteFile(ballast, make([]byte, 4<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gives %v", err)
	}

	acknowledged := append(submitUntilRefused(t, a), "before")
	if warnings := must(a.Status(t.Context())).Warnings; !strings.Contains(strings.Join(warnings, "\n"), "no space left") {
		t.Errorf("the status warns of %q", warnings)
	}
	if a.metric("settle_store_errors_total") == 0 || !strings.Contains(a.logged(), "no space left") {
		t.Error("the metrics or the log miss the full disk")
	}
	expectHeld := func(when string) {
		held := a.queries()
		for _, name := range acknowledged {
			if held[name].Spec == nil {
				t.Errorf("%s, %s is lost", when, name)
			}
		}
		if len(held) != len(acknowledged) || !a.runs("before") {
			t.Errorf("%s, %d queries are held for %d acknowledged, and the first runs: %v", when, len(held), len(acknowledged), a.runs("before"))
		}
	}
	expectHeld("on the full disk")
	a.kill()
	a.start()
	expectHeld("after a crash on the full disk")

	check(t, os.Remove(ballast))
	a.place(pipeline("after", a, "demand: {cpu: 1}"))
	acknowledged = append(acknowledged, "after")
	within(t, time.Minute, "all is placed once there is room", func() error { return errors.Join(agree(a), runOnce([]*agent{a}, acknowledged...)) })
	a.stop()
	a.start()
	expectHeld("after a restart with room")
}

// submitUntilRefused uses up the store's free pages, and returns the names acknowledged.
func submitUntilRefused(t *testing.T, a *agent) (acknowledged []string) {
	for i := range 20 {
		name := fmt.Sprint("q", i)
		answer, err := a.Submit(t.Context(), pipeline(name, a, "demand: {cpu: 0.1}, config: "+strings.Repeat("x", 2000)))
		if err == nil {
			t.Logf("%s is acknowledged, and %s %q", name, answer.State, answer.Reasons)
			acknowledged = append(acknowledged, name)
			continue
		}
		t.Logf("%s is refused with %d: %v", name, status(err), err)
		if status(err) < http.StatusInternalServerError || !strings.Contains(err.Error(), "no space left") {
			t.Error("that does not name the full disk as the agent's own fault")
		}
		return acknowledged
	}
	t.Fatal("the full disk refuses nothing")
	return nil
}
