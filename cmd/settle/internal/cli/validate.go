package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/settle/settle/cmd/settle/internal/render"
	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
	"github.com/settle/settle/query"
)

// fileKinds are what validate can tell apart.
const (
	queriesFile = "queries"
	clusterFile = "cluster"
	latencyFile = "latency"
	configFile  = "config"
)

// verdict is what validate found in one file.
type verdict struct {
	File string `json:"file"`
	Kind string `json:"kind"`
	// Holds describes a valid file, and Faults lists those of any other.
	Holds  string   `json:"holds,omitempty"`
	Faults []string `json:"faults,omitempty"`
}

type validation struct {
	Valid bool      `json:"valid"`
	Files []verdict `json:"files"`
}

func newValidate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate [FILE...]",
		Short: "Check query, cluster and agent config files",
		Long: `Check query, cluster and agent config files, each known by its keys. With --cluster,
also check that the nodes, spaces, labels and resources which the queries name are there.`,
		Example: "  settle validate --cluster cluster.yaml queries/*.yaml",
		Args:    takes(0, -1),
	}
	out := addOutput(cmd)
	clusterPath := cmd.Flags().String("cluster", "", "check the queries against this cluster `FILE`")
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		if len(files) == 0 && *clusterPath == "" {
			return badInputf("name the files to check: %s", cmd.UseLine())
		}
		var v validator
		if *clusterPath != "" {
			v.cluster = v.checkCluster(*clusterPath)
		}
		for _, file := range files {
			v.check(file)
		}
		return errors.Join(out.print(validation{v.faults == nil, v.verdicts}, v.text.String()), badInput(v.faults))
	}
	return cmd
}

type validator struct {
	// cluster, if set, has to admit the queries.
	cluster  *query.Cluster
	verdicts []verdict
	text     strings.Builder
	faults   error
}

func (v *validator) record(file, kind, holds string, err error) {
	if err != nil {
		v.verdicts = append(v.verdicts, verdict{File: file, Kind: kind, Faults: strings.Split(err.Error(), "\n")})
		v.faults = errors.Join(v.faults, err)
		return
	}
	v.verdicts = append(v.verdicts, verdict{File: file, Kind: kind, Holds: holds})
	v.text.WriteString(render.Safe(file+": "+holds) + "\n")
}

func (v *validator) check(file string) {
	switch kind := kindOf(file); kind {
	case clusterFile:
		v.checkCluster(file)
	case configFile:
		v.record(file, kind, "an agent's config", addSettings(&cobra.Command{}).readConfig(file))
	case latencyFile:
		v.record(file, kind, "", errors.New(file+": to check a latency table, check the cluster file that names it"))
	default:
		read := query.ReadQueries
		if v.cluster != nil {
			read = v.cluster.ValidateQueries
		}
		queries, err := read(orStdin(file))
		v.record(file, kind, render.Count(len(queries), "query"), err)
	}
}

func (v *validator) checkCluster(file string) *query.Cluster {
	cluster, err := query.ReadCluster(orStdin(file))
	v.record(file, clusterFile, "a cluster of "+render.Count(len(cluster.Nodes), "node"), err)
	if err != nil {
		return nil
	}
	return &cluster
}

// kindOf guesses from a file's keys. What cannot be told, such as a pipe or broken
// YAML, goes to the query reader for its message.
func kindOf(file string) string {
	if slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(filepath.Ext(file))) {
		return latencyFile
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return queriesFile
	}
	data, _ := os.ReadFile(file)
	documents, _ := tree.Parse(string(data), new(fault.List))
	if len(documents) == 0 {
		return queriesFile
	}
	has := func(keys ...string) bool {
		record, _ := documents[0].Pick(keys)
		return slices.ContainsFunc(keys, record.Has)
	}
	// A query has a name too.
	configKeys := slices.DeleteFunc(addSettings(&cobra.Command{}).configKeys(), func(key string) bool { return key == "name" })
	switch {
	case has("operators"):
		return queriesFile
	case has("nodes", "latency"):
		return clusterFile
	case has(configKeys...):
		return configFile
	}
	return queriesFile
}
