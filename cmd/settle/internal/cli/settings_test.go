package cli

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// resolveWith returns the settings of an agent with that config file and those flags.
func resolveWith(t *testing.T, config string, flags ...string) (*settings, error) {
	t.Helper()
	s := addSettings(&cobra.Command{})
	path := writeFile(t, filepath.Join(t.TempDir(), "agent.yaml"), config)
	if err := s.flags.Parse(append(flags, "--config", path)); err != nil {
		return s, err
	}
	return s, s.resolve()
}

func TestFlagOutranksVariableOutranksFile(t *testing.T) {
	t.Setenv("SETTLE_NAME", "variable")
	t.Setenv("SETTLE_PRICE", "2")
	t.Setenv("SETTLE_JOIN", "one, two:99")
	t.Setenv("SETTLE_TOKEN", "variable")
	s := must(resolveWith(t, "{name: file, price: 3, headroom: 30%, join: [three], data_dir: store, token_file: t, cool_down: 0}", "--name", "flag"))
	got := []any{s.node.Name, s.node.Price, s.node.Headroom, s.node.Join, s.node.DataDir, s.tokenFile, s.node.Tuning.CoolDown}
	want := []any{"flag", 2.0, 0.3, []string{"one:7951", "two:99"}, filepath.Join(filepath.Dir(s.config), "store"), "", time.Nanosecond}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestConfigAsPeopleWriteIt(t *testing.T) {
	const plain = "capacity: {cpu: 500m, memory: 1GiB}\nlabels: {area: eu, racks: 'a,b'}\nlog_level: warn\nversion: 2\nobjective: {traffic: 3}\n"
	for name, config := range map[string]string{
		"plain":        plain,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"pasted":       strings.ReplaceAll(plain, " ", "\u00a0"),
		"UTF-16":       "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
		"like flags":   "Capacity: cpu=0.5,memory=1Gi\nlabel: [area=eu, 'racks=a,b']\nlog-level: WARN\nVersion: 2\nobjective: {traffic: 3}\n---\n",
	} {
		s, err := resolveWith(t, config)
		got := []any{err, s.node.Capacity, s.node.Labels, s.logLevel, s.node.Spaces["default"].Version, s.node.Spaces["default"].Traffic}
		want := []any{nil, query.Resources{"cpu": 0.5, "memory": 1 << 30}, map[string]string{"area": "eu", "racks": "a,b"}, "warn", uint64(2), 3.0}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestConfigFaultsComeTogether(t *testing.T) {
	_, err := resolveWith(t, "haedroom: 0.1\nprice: -1\nprice: 2\ngrace: 20\nbind: [a, b]\ntoken: hunter2\nobjective: {trafic: 1}\nhttp: 7950\nsites: {a: {uplink: -1}}\nversion: x\n")
	for _, want := range []string{
		`agent.yaml:1: haedroom: unknown field; did you mean "headroom"?`, `:2: price: "-1": write a number`, ":3: price: given twice, first on line 2",
		`:4: grace: "20": write a time with its unit`, ":5: bind: write it as HOST:PORT", ":6: token: a token does not go in this file", ":7: objective", ":8: http",
		":9: sites.a.uplink", ":10: version",
	} {
		if exitStatus(err) != exitBadInput || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want bad input with %q and no secret, got:\n%v", want, err)
		}
	}
}

func TestKeyFiles(t *testing.T) {
	const one, two = "AQEBAQEBAQEBAQEBAQEBAQ==", "AgICAgICAgICAgICAgICAg=="
	read := func(text string) ([][]byte, error) {
		return readKeys(writeFile(t, filepath.Join(t.TempDir(), "key"), text))
	}
	keys, err := read("\ufeff# rotated in May\r\n" + two + " # new\r\n\r\n  " + one)
	if err != nil || len(keys) != 2 || keys[0][0] != 2 || keys[1][0] != 1 {
		t.Errorf("got %v, %v", keys, err)
	}
	for text, want := range map[string]string{"": "holds no key", one + "\nAQEB": "key:2: a key is 16, 24 or 32 bytes"} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "AQEB") {
			t.Errorf("%q: want %q and no key, got %v", text, want, err)
		}
	}
}

func TestSampleConfigShowsTheDefaults(t *testing.T) {
	sample := must(resolveWith(t, string(must(os.ReadFile(repository+"/configs/agent.yaml")))))
	defaults := must(resolveWith(t, ""))
	sample.node.Spaces = defaults.node.Spaces
	if !reflect.DeepEqual(sample.node, defaults.node) || sample.http != defaults.http {
		t.Errorf("got %+v, want %+v", sample.node, defaults.node)
	}
}

func TestServiceRestartsAfterAPanic(t *testing.T) {
	// Go exits with status 2 on a panic, as the command does on bad usage.
	unit := string(must(os.ReadFile(repository + "/configs/settle.service")))
	if !strings.Contains(unit, "\nRestart=on-failure\n") || strings.Contains(unit, "ExitStatus=") {
		t.Errorf("the unit does not restart on every failure:\n%s", unit)
	}
}

func TestEverySettingIsDescribed(t *testing.T) {
	schema := jsonschema.NewCompiler().MustCompile(repository + "/configs/schema/agent.schema.json")
	sample := must(os.ReadFile(repository + "/configs/agent.yaml"))
	manual := string(must(os.ReadFile(repository + "/docs/deploy.md")))
	addSettings(&cobra.Command{}).flags.VisitAll(func(flag *pflag.Flag) {
		inFiles := schema.Properties[configKey(flag)] != nil && strings.Contains(string(sample), configKey(flag))
		if !inFiles && flag.Name != "config" || !strings.Contains(manual, "`--"+flag.Name+"`") {
			t.Errorf("--%s is missing from the schema, the sample config or the manual", flag.Name)
		}
	})
	for text, valid := range map[string]bool{string(sample): true, "headroom: 2": false, "haedroom: 0": false, "objective: {trafic: 1}": false} {
		var config any
		if err := yaml.Unmarshal([]byte(text), &config); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(config); (err == nil) != valid {
			t.Errorf("%.30q: valid is %v, but the schema says %v", text, valid, err)
		}
	}
}

func TestAccessFiles(t *testing.T) {
	const one, two = "first-secret-token", "second#secret/token="
	read := func(text string) ([]api.Token, error) {
		return readAccess(writeFile(t, filepath.Join(t.TempDir(), "access"), text))
	}
	tokens, err := read("\ufeff# name role token\r\nops\tAdministrator\t" + one + " # until May\r\n;;\r\n  grafana, read, " + two)
	want := []api.Token{{Name: "ops", Role: api.RoleAdmin, Secret: one}, {Name: "grafana", Role: api.RoleRead, Secret: two}}
	if diff := cmp.Diff(want, tokens); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for text, want := range map[string]string{
		"# nobody": "holds no token", one: "access:1: write three words", "ops " + one + " admin": "the role", one + " admin ops": "at least 16",
		`ops admin "` + one + `"`: "without quotes", "a read " + one + "\nb admin " + one: "access:2: line 1 has the same token",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), one) {
			t.Errorf("%q: want %q and no token, got %v", text, want, err)
		}
	}
}
