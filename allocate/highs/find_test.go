package highs_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/settle/settle/allocate/highs"
	"github.com/settle/settle/allocate/internal/highs/capi"
	"github.com/settle/settle/allocate/internal/highs/highstest"
)

// install links the real library into prefix/lib.
func install(t *testing.T, lib highs.Library, prefix string) string {
	t.Helper()
	path := filepath.Join(prefix, "lib", "libhighs.so")
	if runtime.GOOS == "darwin" {
		path = filepath.Join(prefix, "lib", "libhighs.dylib")
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.Symlink(lib.Path, path)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheSettingMayNameAFileAFolderOrAPrefix(t *testing.T) {
	lib, prefix := highstest.Library(t), t.TempDir()
	want := highs.Library{Path: install(t, lib, prefix), Version: lib.Version}
	for _, setting := range []string{want.Path, filepath.Dir(want.Path), prefix} {
		t.Setenv("SETTLE_HIGHS", setting)
		if got, err := highs.Find(); err != nil || got != want || !strings.Contains(got.Version, ".") {
			t.Errorf("%s: got %+v, %v", setting, got, err)
		}
	}
}

func TestAWrongSettingIsAnErrorThatSaysSo(t *testing.T) {
	if !capi.Supported {
		t.Skip("a static build ignores the setting")
	}
	folder := t.TempDir()
	text := filepath.Join(folder, "notes.txt")
	if err := os.WriteFile(text, []byte("not a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	for setting, want := range map[string]string{folder: "holds no libhighs", text: "cannot use", text + ".gone": "no such file"} {
		t.Setenv("SETTLE_HIGHS", setting)
		_, err := highs.Find()
		if err == nil || errors.Is(err, highs.ErrNotInstalled) || !strings.Contains(err.Error(), "SETTLE_HIGHS="+setting) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}

func TestEachUsualPlaceComesBeforeTheLast(t *testing.T) {
	lib := highstest.Library(t)
	places := [][2]string{{"HOMEBREW_PREFIX", ""}, {"CONDA_PREFIX", ""}, {"HOME", ".local/share/settle/highs"}, {"XDG_DATA_HOME", "settle/highs"}}
	t.Setenv("SETTLE_HIGHS", "")
	for _, place := range places {
		t.Setenv(place[0], "")
	}
	// The system may have a copy.
	if _, err := highs.Find(); err != nil && (!errors.Is(err, highs.ErrNotInstalled) || !strings.Contains(err.Error(), "conda-forge")) {
		t.Errorf("with none installed: %v", err)
	}
	for _, place := range places {
		root := t.TempDir()
		want := install(t, lib, filepath.Join(root, place[1]))
		t.Setenv(place[0], root)
		if got, err := highs.Find(); err != nil || got.Path != want {
			t.Errorf("%s: got %+v, %v", place[0], got, err)
		}
	}
}

func TestAVersionThatWasNotCheckedIsRefused(t *testing.T) {
	lib := highstest.Library(t)
	defer func(versions []string) { *highs.CheckedVersions = versions }(*highs.CheckedVersions)
	*highs.CheckedVersions = []string{"9.9.9"}
	for _, setting := range []string{"", lib.Path} {
		t.Setenv("XDG_DATA_HOME", t.TempDir())
		install(t, lib, filepath.Join(os.Getenv("XDG_DATA_HOME"), "settle", "highs"))
		t.Setenv("SETTLE_HIGHS", setting)
		want := "it is HiGHS " + lib.Version + ", and settle trusts the proofs of 9.9.9 only"
		if _, err := highs.Find(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with SETTLE_HIGHS=%s: got %v, want %q", setting, err, want)
		}
	}
}
