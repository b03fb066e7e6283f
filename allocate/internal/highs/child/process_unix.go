//go:build unix

package child

import "syscall"

// backgroundNiceness leaves gossip and the engine some ten times the solver's share of a core.
const backgroundNiceness = 10

// ownGroup keeps the terminal's Ctrl-C from the child, from its first instruction on.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// lowerPriority addresses the child's group, since on Linux its id names only one thread.
func lowerPriority(pid int) {
	// It fails where the parent is already nicer than this.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, pid, backgroundNiceness)
}
