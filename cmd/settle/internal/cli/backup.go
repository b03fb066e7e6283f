package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/backup"
	"github.com/settle/settle/cmd/settle/internal/render"
)

func newBackup() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Save the cluster's queries, endpoints, drains and pauses",
		Long: `Save the cluster's queries, endpoints, drains and pauses; "-" prints them. The file holds
each operator's config, so only you may read it. Agents' own settings are not in it.`,
		Args: takes(1, 1),
	}, nil, func(s session) error {
		b, err := takeBackup(s)
		if err != nil {
			return err
		}
		data, err := b.Encode()
		if err != nil {
			return err
		}
		if s.args[0] == "-" {
			_, err = s.cmd.OutOrStdout().Write(data)
			return err
		}
		if err := guardLastBackup(s.args[0], b); err != nil {
			return err
		}
		if err := replaceFile(s.args[0], data); err != nil {
			return fmt.Errorf("cannot write %s: %w", s.args[0], err)
		}
		counts := map[string]int{"queries": len(b.Queries), "endpoints": len(b.Endpoints), "drains": len(b.Draining)}
		return s.line(counts, "Saved %s, %s and %s in %s.",
			render.Count(len(b.Queries), "query"), render.Count(len(b.Endpoints), "endpoint"), render.Count(len(b.Draining), "drain"), s.args[0])
	})
}

// takeBackup also reads an agent of the first release, as before an upgrade.
func takeBackup(s session) (b backup.Backup, err error) {
	if err := s.agent.Ready(s.ctx); err != nil && httpStatus(err) != http.StatusNotFound {
		return b, err
	}
	queries, queriesErr := s.agent.Queries(s.ctx)
	endpoints, endpointsErr := s.agent.Endpoints(s.ctx)
	if httpStatus(endpointsErr) == http.StatusNotFound {
		endpointsErr = nil
	}
	status, statusErr := s.agent.Status(s.ctx)
	nodes, nodesErr := s.agent.Nodes(s.ctx)
	b = backup.Backup{Cluster: status.Cluster, Taken: time.Now().UTC().Truncate(time.Second), Paused: status.Paused}
	for _, q := range queries.Queries {
		if q.Spec == nil { // its placement came first
			return b, fmt.Errorf("the spec of query %s has yet to reach this agent; try again", q.Name)
		}
		b.Queries = append(b.Queries, backup.Query{Team: q.Team, Paused: q.Paused, Spec: *q.Spec})
	}
	for _, e := range endpoints.Endpoints {
		b.Endpoints = append(b.Endpoints, api.Endpoint{Name: e.Name, Address: e.Address, Site: e.Site})
	}
	for _, n := range nodes.Nodes {
		if n.Draining {
			b.Draining = append(b.Draining, n.Name)
		}
	}
	return b, cmp.Or(queriesErr, endpointsErr, statusErr, nodesErr)
}

// guardLastBackup keeps a nightly backup of a cluster that was lost and started afresh
// from replacing the one that would bring its queries back.
func guardLastBackup(path string, next backup.Backup) error {
	if info, err := os.Stat(path); len(next.Queries) == 0 && err == nil && info.Mode().IsRegular() {
		if last, _ := readBackup(path); len(last.Queries) > 0 {
			return fmt.Errorf("the cluster has no query, and the backup in %s has %d; restore that, delete it, or name another file", path, len(last.Queries))
		}
	}
	return nil
}

// replaceFile leaves the old file whole if the new one cannot be written.
func replaceFile(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o600) // a pipe or a device
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".settle-backup-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
