package cli

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/settle/settle/api"
)

// block is a fenced block of the manual. After its language, file=NAME saves it
// for the page's commands and validates it, and test runs it.
type block struct {
	language, file string
	run            bool
	text           string
}

var (
	fence       = regexp.MustCompile("(?ms)^ *```([^\n]*)\n(.*?)^ *```$")
	link        = regexp.MustCompile(`\]\(([^)#:]+)(?:#[^)]*)?\)`)
	settleCall  = regexp.MustCompile(`(?m)(?:^|[|;&(] *)(?:\w+=\S+ +)*(?:\./)?settle +([^|;&)>#\n]+)`)
	makeCall    = regexp.MustCompile("(?m)(?:^|`|&& )make ([a-z][a-z0-9-]*)")
	promptedRow = regexp.MustCompile(`(?m)^\$ (.*)$`)
)

func blocks(page string) (found []block) {
	for _, match := range fence.FindAllStringSubmatch(page, -1) {
		language, rest, _ := strings.Cut(match[1], " ")
		b := block{language: language, text: match[2]}
		for word := range strings.FieldsSeq(rest) {
			if name, isFile := strings.CutPrefix(word, "file="); isFile {
				b.file = name
			}
			b.run = b.run || word == "test"
		}
		found = append(found, b)
	}
	return found
}

// commands returns what a reader would type.
func (b block) commands() string {
	text := strings.ReplaceAll(b.text, "\\\n", " ")
	switch b.language {
	case "sh", "bash":
		return text
	case "console":
		return strings.Join(mapped(promptedRow.FindAllStringSubmatch(text, -1), func(row []string) string { return row[1] }), "\n")
	}
	return ""
}

// TestManual runs alone and a page at a time, since a demo that is starved of CPU
// takes its own agents for dead.
func TestManual(t *testing.T) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*/*.md"} {
		for _, name := range must(fs.Glob(os.DirFS(repository), pattern)) {
			t.Run(name, func(t *testing.T) {
				path := filepath.Join(repository, name)
				page := string(must(os.ReadFile(path)))
				checkLinks(t, filepath.Dir(path), fence.ReplaceAllString(page, ""))
				checkTargets(t, strings.Join(regexp.MustCompile("`make [^`]*`").FindAllString(page, -1), "\n"))
				for _, b := range blocks(page) {
					checkFlags(t, b.commands())
					checkTargets(t, b.commands())
				}
				follow(t, blocks(page))
			})
		}
	}
}

func checkLinks(t *testing.T, dir, prose string) {
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		if _, err := os.Stat(filepath.Join(dir, match[1])); err != nil {
			t.Errorf("broken link: %v", err)
		}
	}
}

func checkTargets(t *testing.T, commands string) {
	var rules string
	for _, path := range append(must(filepath.Glob(repository+"/mk/*.mk")), repository+"/Makefile") {
		rules += "\n" + string(must(os.ReadFile(path)))
	}
	for _, match := range makeCall.FindAllStringSubmatch(commands, -1) {
		if !strings.Contains(rules, "\n"+match[1]+":") {
			t.Errorf("make has no target %s", match[1])
		}
	}
}

func checkFlags(t *testing.T, commands string) {
	for _, match := range settleCall.FindAllStringSubmatch(commands, -1) {
		root, words := newRoot(), strings.Fields(match[1])
		root.InitDefaultCompletionCmd()
		root.InitDefaultHelpCmd()
		cmd, _, err := root.Find(words)
		if err != nil {
			t.Errorf("settle %s: %v", match[1], err)
			continue
		}
		cmd.InitDefaultHelpFlag()
		for _, word := range words {
			name, _, _ := strings.Cut(word, "=")
			if name, isFlag := strings.CutPrefix(name, "--"); isFlag && cmd.Flags().Lookup(name) == nil {
				t.Errorf("settle %s: there is no flag --%s", match[1], name)
			}
		}
	}
}

// follow does what a page says, in a folder like the repository's root and beside an empty demo.
func follow(t *testing.T, page []block) {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "configs"), os.DirFS(repository+"/configs")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(must(exec.LookPath("settle")), filepath.Join(dir, "settle")); err != nil {
		t.Fatal(err)
	}
	var script []string
	for _, b := range page {
		if b.file != "" {
			writeFile(t, filepath.Join(dir, b.file), b.text)
		}
		if slices.Contains([]string{".yaml", ".json"}, filepath.Ext(b.file)) {
			script = append(script, "settle validate "+b.file)
		}
		if b.run {
			script = append(script, b.commands())
		}
	}
	addr := noAgent
	if slices.ContainsFunc(page, func(b block) bool { return b.run }) {
		demo := start(t, dir, "demo", "--empty", "--http", anyPort)
		defer demo.stop(t, syscall.SIGTERM)
		addr = strings.TrimPrefix(demo.url(t), "http://")
	}
	text := strings.NewReplacer(api.DefaultAddr, addr, "localhost:"+apiPort, addr).Replace(strings.Join(script, "\n"))
	shell := spawn(t, dir, append(environment(dir), "SETTLE_ADDR="+addr), "bash", "-exo", "pipefail", "-c", text)
	if err := shell.cmd.Wait(); err != nil {
		t.Errorf("%v\n%s", err, shell)
	}
}
