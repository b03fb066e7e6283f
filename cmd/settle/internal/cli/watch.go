package cli

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/render"
)

const (
	// retryPause keeps a failing engine command from being run in a tight loop.
	retryPause = time.Second
	// engineGrace is how long an engine command gets between SIGTERM and SIGKILL.
	engineGrace = 5 * time.Second
)

type watcher struct {
	session
	command       string
	confirm, once bool
}

func newWatch() *cobra.Command {
	var w watcher
	cmd := clientCommand(&cobra.Command{
		Use:   "watch",
		Short: "Follow what this node's engine should run",
		Long: `Follow what this node's engine should run: the whole list at the start, and again
after each change. With --json each list takes one line.

With --exec, a shell runs CMD for each list, with the JSON on standard input. If it
fails, it is run again with the newest list, so it must be safe to repeat.`,
		Example: "  settle watch --exec ./reconcile.py --confirm",
		Args:    takes(0, 0),
	}, nil, func(s session) error {
		w.session = s
		return w.run()
	})
	cmd.Flags().StringVar(&w.command, "exec", "", "run `CMD` for each list")
	cmd.Flags().BoolVar(&w.confirm, "confirm", false, "make moves wait for CMD, whose success confirms the phases in its list")
	cmd.Flags().BoolVar(&w.once, "once", false, "stop after the first list")
	return cmd
}

func (w *watcher) run() error {
	if w.confirm && w.command == "" {
		return badInputf("--confirm needs --exec, whose command does the work that is confirmed")
	}
	for {
		again, err := w.follow()
		if w.ctx.Err() != nil {
			return nil
		}
		if !again {
			return err
		}
		say(w.cmd, "%v; trying again", err)
		sleep(w.ctx, retryPause)
	}
}

// follow handles lists until something fails, and reports whether to start again.
func (w *watcher) follow() (again bool, err error) {
	var opts []api.ReadOption
	if w.confirm {
		opts = append(opts, api.Confirming())
	}
	// An engine may start before its agent; a person would rather hear at once.
	persist := w.command != "" && !w.once
	var outage bool
	for list, err := range w.agent.Watch(w.ctx, opts...) {
		status := httpStatus(err)
		switch {
		case err == nil:
			if err := w.handle(list); err != nil || w.once {
				return w.command != "" && !w.once, err
			}
			persist, outage = true, false
		case status == http.StatusUnauthorized || status == http.StatusForbidden:
			return false, err
		case !persist && status != http.StatusServiceUnavailable:
			return false, err
		case !outage:
			say(w.cmd, "%v; waiting for it", err)
			outage = true
		}
	}
	return false, nil
}

func (w *watcher) handle(list api.Assignments) error {
	switch {
	case w.command == "" && w.json:
		return writeJSON(w.cmd.OutOrStdout(), list, "")
	case w.command == "":
		return w.print(list, render.Assignments(list))
	}
	if err := w.execute(list); err != nil || !w.confirm {
		return err
	}
	for _, a := range list.Assignments {
		if a.Phase == api.Run {
			continue
		}
		err := w.agent.Confirm(w.ctx, a.ID, api.Confirmation{Epoch: a.Epoch, Phase: a.Phase})
		// These two mean that the move has gone on, so a newer list is on its way.
		if status := httpStatus(err); err != nil && status != http.StatusConflict && status != http.StatusNotFound {
			return fmt.Errorf("confirm %s: %w", a.ID, err)
		}
	}
	return nil
}

func (w *watcher) execute(list api.Assignments) error {
	var input bytes.Buffer
	if err := writeJSON(&input, list, ""); err != nil {
		return err
	}
	engine := exec.CommandContext(w.ctx, "sh", "-c", w.command)
	engine.Stdin, engine.Stdout, engine.Stderr = &input, w.cmd.OutOrStdout(), w.cmd.ErrOrStderr()
	engine.Env = append(os.Environ(), "SETTLE_ADDR="+w.agent.URL())
	engine.Cancel = func() error { return engine.Process.Signal(syscall.SIGTERM) }
	engine.WaitDelay = engineGrace
	if err := engine.Run(); err != nil {
		return fmt.Errorf("--exec: %w", err)
	}
	return nil
}
