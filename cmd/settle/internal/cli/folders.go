package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// queryFiles replaces each folder among paths with the query files in and below it, and
// lists a file once. It fails on what it cannot read, since a query that it passed over
// would be pruned.
func queryFiles(paths []string) ([]string, error) {
	w := walk{found: map[string]int{}}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
			w.files = append(w.files, path) // standard input, a pipe, or what the reader will report
			continue
		}
		switch n, err := w.visit(path, true); {
		case err != nil:
			return nil, err
		case n == 0:
			return nil, fmt.Errorf("the folder %s has no .yaml, .yml or .json file; check the path", path)
		}
	}
	return w.files, nil
}

type walk struct {
	files []string
	// found counts the query files at each real path visited, which also ends a loop of links.
	found map[string]int
}

// visit follows links, as a mounted volume is made of them.
func (w *walk) visit(path string, named bool) (files int, err error) {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() && !named && !hasQueryExtension(path) {
		return 0, err
	}
	target, err := filepath.Abs(path)
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	if n, seen := w.found[target]; seen || err != nil {
		return n, err
	}
	if !info.IsDir() {
		w.files, w.found[target] = append(w.files, path), 1
		return 1, nil
	}
	w.found[target] = 0
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			files, err = w.visit(filepath.Join(path, entry.Name()), false)
			w.found[target] += files
		}
	}
	return w.found[target], err
}

func hasQueryExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}
