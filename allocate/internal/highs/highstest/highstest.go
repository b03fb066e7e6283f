// Package highstest finds HiGHS for tests.
package highstest

import (
	"errors"
	"os"
	"testing"

	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/allocate/internal/highs/capi"
)

// Library returns the installed HiGHS. Without one it skips the test, or fails it
// if SETTLE_REQUIRE_HIGHS is set.
func Library(tb testing.TB) highs.Library {
	tb.Helper()
	lib, err := highs.Find()
	if errors.Is(err, highs.ErrNotInstalled) && os.Getenv("SETTLE_REQUIRE_HIGHS") == "" {
		tb.Skipf("skipped, since %v", err)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return lib
}

// API loads the [Library] into this process.
func API(tb testing.TB) *capi.API {
	tb.Helper()
	api, err := capi.Load(Library(tb).Path)
	if err != nil {
		tb.Fatal(err)
	}
	return api
}
