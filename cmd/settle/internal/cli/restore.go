package cli

import (
	"cmp"
	"errors"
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

	// cluster has the target's nodes and spaces, and the endpoints that it will have.
	cluster query.Cluster
	// added names the endpoints that it lacks so far.
	added []string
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

A damaged backup, or one whose queries name a node that is not here, changes nothing.`,
		Args: takes(1, 1),
	}, nil, func(s session) error {
		r.session = s
		return r.run()
	})
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "print the difference, and change nothing")
	cmd.Flags().BoolVar(&r.partial, "partial", false, "leave out the queries that name a node or a cost space which is not here")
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
	pending, err := r.carryOut(r.edits)
	if err == nil {
		err = takeSteps(r.after)
	}
	if err != nil {
		return err
	}
	return r.awaitPlaced(pending, 0)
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
	if err := r.requireVersions(); err != nil {
		return err
	}
	list, err := r.agent.Endpoints(r.ctx)
	held := map[string]api.Endpoint{}
	for _, e := range list.Endpoints {
		held[e.Name] = e
	}
	for _, e := range slices.Concat(list.Endpoints, b.Endpoints) {
		r.cluster.Endpoints = append(r.cluster.Endpoints, query.Endpoint{Name: e.Name})
		old, exists := held[e.Name]
		if !exists {
			r.added = append(r.added, e.Name)
		}
		if old.Address != e.Address || old.Site != e.Site {
			r.before = append(r.before, step{"endpoint " + e.Name + " at " + e.Address, func() error { return errorOf(r.agent.PutEndpoint(r.ctx, e)) }})
		}
	}
	return err
}

func (r *restorer) prepareCluster(b backup.Backup) error {
	status, statusErr := r.agent.Status(r.ctx)
	list, err := r.agent.Nodes(r.ctx)
	if err := cmp.Or(statusErr, err); err != nil {
		return err
	}
	r.cluster.Spaces = status.Spaces
	nodes := map[string]api.Node{}
	for _, n := range list.Nodes {
		if slices.Contains(r.added, n.Name) {
			return badInputf("the backup has an endpoint %s, and the cluster a node of that name; rename the node", n.Name)
		}
		nodes[n.Name], r.cluster.Nodes = n, append(r.cluster.Nodes, query.Node{Name: n.Name})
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
	var faults error
	var checkable []query.Query // the agent would refuse a pin to an endpoint that is yet to come
	for _, q := range b.Queries {
		name := q.Spec.Name
		if err := r.cluster.Admit([]query.Query{q.Spec}); err != nil && r.partial {
			say(r.cmd, "warning: leaving out %s: %v", name, err)
			continue
		} else if err != nil {
			faults = errors.Join(faults, err)
		}
		if !slices.ContainsFunc(q.Spec.Operators, func(op query.Operator) bool { return slices.Contains(r.added, op.Node) }) {
			checkable = append(checkable, q.Spec)
		}
		r.edits = append(r.edits, editTo(q.Spec, q.Team, running[name]))
		if q.Paused && !running[name].Paused {
			r.after = append(r.after, step{"pause of " + name, func() error { return errorOf(r.agent.Pause(r.ctx, name)) }})
		}
	}
	if faults != nil {
		return badInputf("%w\nnothing was changed; start the agents that are missing, or leave these queries out with --partial", faults)
	}
	return r.validate(checkable)
}
