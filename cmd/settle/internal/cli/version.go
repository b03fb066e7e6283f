package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/cmd/settle/internal/render"
)

// version is set by the Makefile.
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

type versionReport struct {
	Version  string       `json:"version"`
	Go       string       `json:"go"`
	Platform string       `json:"platform"`
	HiGHS    *highsReport `json:"highs"`
	// HiGHSError says why HiGHS is null.
	HiGHSError string `json:"highs_error,omitempty"`
}

type highsReport struct {
	Version string `json:"version"`
	Path    string `json:"path"`
}

func newVersion() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version, and which HiGHS was found", Args: takes(0, 0)}
	out := addOutput(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		report := versionReport{Version: buildVersion(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		text := fmt.Sprintf("settle %s (%s, %s)\n", report.Version, report.Go, report.Platform)
		if lib, err := highs.Find(); err != nil {
			report.HiGHSError = err.Error()
			text += fmt.Sprintf("built-in solver only: %v\n", err)
		} else {
			report.HiGHS = &highsReport{lib.Version, lib.Path}
			text += fmt.Sprintf("HiGHS %s at %s\n", lib.Version, lib.Path)
		}
		return out.print(report, render.SafeLines(text))
	}
	return cmd
}
