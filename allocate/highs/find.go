package highs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/settle/settle/allocate/internal/highs/capi"
)

// variable names the setting that points at the library.
const variable = "SETTLE_HIGHS"

// checkedVersions have passed `make test-solvers`. Others load as well, but some
// prove bounds that are wrong. scripts/install-highs installs the last.
var checkedVersions = []string{"1.15.1"}

// ErrNotInstalled is wrapped by [Find]'s error where there is no HiGHS to use, as
// opposed to a setting that is wrong.
var ErrNotInstalled = errors.New("HiGHS was not found")

// Library is a HiGHS that loads, of a version that has been checked.
type Library struct {
	Path, Version string
}

// Find returns the library that SETTLE_HIGHS names, as a file or as a folder that
// holds it, or else the first one in the usual places, of which settle's own lead.
func Find() (Library, error) {
	if !capi.Supported {
		return Library{}, fmt.Errorf("%w: this build of settle is static; use one built without the nohighs tag", ErrNotInstalled)
	}
	if setting := os.Getenv(variable); setting != "" {
		lib, err := fromSetting(setting)
		if err != nil {
			return Library{}, fmt.Errorf("%s=%s: %w; set it to HiGHS's shared library or its prefix, or unset it", variable, setting, err)
		}
		return lib, nil
	}
	lib, err := firstIn(usualFolders())
	if err == nil {
		return lib, nil
	}
	detail := ""
	if !errors.Is(err, errNoLibrary) {
		detail = fmt.Sprintf(" (%v)", err)
	}
	return Library{}, fmt.Errorf("%w%s: install it with `make highs` or `conda install -c conda-forge highs=%s`, or set %s to its library",
		ErrNotInstalled, detail, checkedVersions[len(checkedVersions)-1], variable)
}

func fromSetting(path string) (Library, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return Library{}, errors.New("no such file or folder")
	case err != nil:
		return Library{}, err
	case info.IsDir():
		return firstIn(below(path))
	default:
		return open(path)
	}
}

var errNoLibrary = errors.New("the folder holds no libhighs")

// firstIn returns the first library that can be used, or why the first one cannot.
func firstIn(folders []string) (Library, error) {
	names := []string{"libhighs.so", "libhighs.so.1"}
	if runtime.GOOS == "darwin" {
		names = []string{"libhighs.dylib", "libhighs.1.dylib"}
	}
	failure := errNoLibrary
	for _, folder := range folders {
		for _, name := range names {
			path := filepath.Join(folder, name)
			if _, err := os.Stat(path); err != nil {
				continue
			}
			lib, err := open(path)
			if err == nil {
				return lib, nil
			}
			if errors.Is(failure, errNoLibrary) {
				failure = err
			}
		}
	}
	return Library{}, failure
}

func open(path string) (Library, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Library{}, err
	}
	api, err := capi.Load(path)
	if err != nil {
		return Library{}, fmt.Errorf("cannot use %s: %w", path, err)
	}
	if !slices.Contains(checkedVersions, api.Version()) {
		return Library{}, fmt.Errorf("cannot use %s: it is HiGHS %s, and settle trusts the proofs of %s only",
			path, api.Version(), strings.Join(checkedVersions, " and "))
	}
	return Library{Path: path, Version: api.Version()}, nil
}

// below returns where a prefix keeps its libraries.
func below(prefix string) []string {
	return []string{prefix, filepath.Join(prefix, "lib"), filepath.Join(prefix, "lib64")}
}

// usualFolders starts with what was installed for settle, so that an upgrade of the
// system does not change its solver.
func usualFolders() []string {
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(os.Getenv("HOME"), ".local", "share"))
	binary, _ := os.Executable() // without it, the prefix is relative
	var folders []string
	for _, prefix := range []string{filepath.Join(data, "settle", "highs"), filepath.Dir(binary), os.Getenv("CONDA_PREFIX"), os.Getenv("HOMEBREW_PREFIX")} {
		// A relative prefix would load code from wherever settle happens to be run.
		if filepath.IsAbs(prefix) {
			folders = append(folders, below(prefix)...)
		}
	}
	return append(folders,
		"/usr/local/lib", "/usr/local/lib64", "/usr/lib", "/usr/lib64",
		"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu",
		"/opt/homebrew/lib", "/home/linuxbrew/.linuxbrew/lib")
}
