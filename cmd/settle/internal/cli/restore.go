package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/backup"
	"github.com/settle/settle/query"
)

// maxBackupBytes stops a wrong path from filling memory.
const maxBackupBytes = 1 << 30

// restorer works out all its writes before it makes the first.
type restorer struct {
	session
	dryRun, partial bool

	// endpoints names those that it writes.
	endpoints []string
	// before holds the writes that queries depend on, and after those that depend on them.
	before, after []step
	edits         []edit
}

// step is a write that changes no spec.
type step struct {
	what string
	do   func() error
}

func newRestore() *cobra.Command {
	var r restorer
	cmd := clientCommand(&cobra.Command{
		Use:   "restore FILE",
		Short: "Put what a backup holds into this cluster",
		Long: `Put what a backup holds into this cluster, where its queries are placed afresh. It replaces
queries and endpoints of the same name, removes nothing, and is safe to repeat.

A damaged backup changes nothing. Nor does one that this cluster would refuse in part,
as when a query names a node that is not here.`,
		Args: takes(1, 1),
	}, nil, func(s session) error {
		r.session = s
		return r.run()
	})
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "print the difference, and change nothing")
	cmd.Flags().BoolVar(&r.partial, "partial", false, "leave out the queries that name a node, a cost space or a period which is not here")
	return cmd
}

func readBackup(path string) (backup.Backup, error) {
	file, err := os.Open(orStdin(path))
	if err != nil {
		return backup.Backup{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBackupBytes+1))
	if len(data) > maxBackupBytes {
		err = fmt.Errorf("it is over the limit of %d MiB; is it the right file?", maxBackupBytes>>20)
	}
	var b backup.Backup
	if err == nil {
		b, err = backup.Decode(data)
	}
	if err != nil {
		return b, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

func (r *restorer) run() error {
	b, err := readBackup(r.args[0])
	if err != nil {
		return badInput(err)
	}
	for _, prepare := range []func(backup.Backup) error{r.prepareEndpoints, r.prepareCluster, r.prepareQueries} {
		if err := prepare(b); err != nil {
			return err
		}
	}
	others := mapped(slices.Concat(r.before, r.after), func(s step) string { return s.what })
	if err := r.announce(others, r.edits, r.dryRun); err != nil || r.dryRun {
		return err
	}
	if err := takeSteps(r.before); err != nil {
		return err
	}
	if err := r.carryOut(r.edits); err != nil {
		return err
	}
	if err := takeSteps(r.after); err != nil {
		return err
	}
	return r.awaitPlaced(r.edits, 0)
}

func takeSteps(steps []step) error {
	for _, s := range steps {
		if err := s.do(); err != nil {
			return fmt.Errorf("%s: %w\nrun the command again for the rest", s.what, err)
		}
	}
	return nil
}

func errorOf[T any](_ T, err error) error { return err }

func (r *restorer) prepareEndpoints(b backup.Backup) error {
	if err := r.begin(r.dryRun); err != nil {
		return err
	}
	list, err := r.agent.Endpoints(r.ctx)
	held := map[string]api.Endpoint{}
	for _, e := range list.Endpoints {
		held[e.Name] = e
	}
	for _, e := range b.Endpoints {
		if old := held[e.Name]; old.Address != e.Address || old.Site != e.Site {
			r.endpoints = append(r.endpoints, e.Name)
			r.before = append(r.before, step{"endpoint " + e.Name + " at " + e.Address, func() error { return errorOf(r.agent.PutEndpoint(r.ctx, e)) }})
		}
	}
	if err != nil || len(r.endpoints) == 0 {
		return err
	}
	return errorOf(r.agent.ValidateWith(r.ctx, nil, api.ValidateOptions{Endpoints: r.endpoints}))
}

func (r *restorer) prepareCluster(b backup.Backup) error {
	status, statusErr := r.agent.Status(r.ctx)
	list, err := r.agent.Nodes(r.ctx)
	if err := cmp.Or(statusErr, err); err != nil {
		return err
	}
	nodes := map[string]api.Node{}
	for _, n := range list.Nodes {
		nodes[n.Name] = n
	}
	for _, name := range b.Draining {
		if n, known := nodes[name]; !known {
			say(r.cmd, "warning: node %s was draining, and is not here; drain it if it joins", name)
		} else if !n.Draining {
			r.before = append(r.before, step{"drain of " + name, func() error { return errorOf(r.agent.Drain(r.ctx, name)) }})
		}
	}
	if b.Paused && !status.Paused {
		r.before = append(r.before, step{"pause of the cluster", func() error { return errorOf(r.agent.Pause(r.ctx, "")) }})
	}
	return nil
}

func (r *restorer) prepareQueries(b backup.Backup) error {
	running, err := r.queriesByName()
	if err != nil {
		return err
	}
	opts := api.ValidateOptions{Endpoints: r.endpoints}
	for _, q := range b.Queries {
		opts.Team = cmp.Or(opts.Team, q.Team) // a cluster that takes one team takes all
	}
	faults, err := r.faults(mapped(b.Queries, func(q backup.Query) query.Query { return q.Spec }), opts)
	if err != nil {
		return err
	}
	if len(faults) > 0 && !r.partial {
		return fmt.Errorf("%w\nnothing was changed; start the agents that are missing, or leave these queries out with --partial", joinByName(faults))
	}
	for _, q := range b.Queries {
		name := q.Spec.Name
		if faults[name] != nil {
			say(r.cmd, "warning: leaving out %s: %v", name, faults[name])
			continue
		}
		r.edits = append(r.edits, editTo(q.Spec, q.Team, running[name]))
		if q.Paused && !running[name].Paused {
			r.after = append(r.after, step{"pause of " + name, func() error { return errorOf(r.agent.Pause(r.ctx, name)) }})
		}
	}
	return nil
}
