package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"

	"github.com/settle/settle/api"
	"github.com/settle/settle/optimize"
	"github.com/settle/settle/query"
)

const (
	exitFailed      = 1
	exitBadInput    = 2
	exitNoPlacement = 3
)

// exitError gives an error an exit status that its type does not imply.
type exitError struct {
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

func badInput(err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, exitBadInput}
}

func badInputf(format string, args ...any) error { return badInput(fmt.Errorf(format, args...)) }

func exitStatus(err error) int {
	if e, ok := errors.AsType[exitError](err); ok {
		return e.status
	}
	switch status := httpStatus(err); {
	case is[*optimize.NoPlacementError](err):
		return exitNoPlacement
	case is[*query.InputError](err), status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge:
		return exitBadInput
	}
	return exitFailed
}

// describe words an error, with a line for each cause where a refusal has several.
func describe(err error) string {
	refusal, ok := errors.AsType[*optimize.NoPlacementError](err)
	if !ok || len(refusal.Reasons) < 2 {
		return err.Error()
	}
	return strings.Replace(err.Error(), " "+strings.Join(refusal.Reasons, "; "), "\n  "+strings.Join(refusal.Reasons, "\n  "), 1)
}

// advice returns a line that says what to do about a failure to reach an agent.
func advice(err error) string {
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "\nStart an agent with 'settle agent' or 'settle demo', or name one with --addr or SETTLE_ADDR."
	case httpStatus(err) == http.StatusUnauthorized:
		return "\nGive the agent's token with --token-file or SETTLE_TOKEN."
	case httpStatus(err) == http.StatusNotFound && strings.HasPrefix(err.Error(), "there is no route"):
		return "\nThe agent may be older than this command; upgrade it, or name another with --addr."
	case is[*tls.CertificateVerificationError](err):
		return "\nName the authority that signed the agent's certificate with --ca-file or SETTLE_CA_FILE."
	}
	return ""
}

// httpStatus returns the status with which an agent refused, or 0.
func httpStatus(err error) int {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status
	}
	return 0
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
