package control

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/settle/settle/node/internal/catalog"
	"github.com/settle/settle/node/internal/peer"
	"github.com/settle/settle/node/internal/roster"
	"github.com/settle/settle/query"
)

const (
	// callTime bounds a request that takes one round trip and no work.
	callTime = 1500 * time.Millisecond
	// quorumSample is how many nodes are asked whether they really are within reach.
	quorumSample = 16
)

var errMinority = errors.New("this side sees no more than half of the cluster")

// entitled returns an error unless this node may write a query's placement. The
// smaller side of a partition may not touch what is beyond its reach, or it would
// overwrite the larger side's work when the two meet again.
func (c *Controller) entitled(ctx context.Context, e catalog.Entry) error {
	r, hosts := c.roster(), e.Stored.Hosts()
	if e.Void() && e.Spec != nil {
		hosts = nil // deleted and submitted again, so nothing of it is meant to run
	}
	switch {
	case len(hosts) > 0 && !slices.ContainsFunc(hosts, r.Dead):
		return nil
	case e.Spec != nil && e.Spec.OnPartition == query.Replace:
		return nil
	case len(hosts) == 0 && r.Alive(e.Submitter) && c.answering(ctx, []string{e.Submitter}) == 1:
		return nil // submitted on this side, and running nowhere yet
	}

	// A crash can come between storing a placement and storing the news of its hosts.
	size, marks := len(r), c.Catalog.Marks()
	for _, node := range hosts {
		if _, known := r.Get(node); !known && !marks[node].Forgotten {
			size++
		}
	}
	if 2*c.reachable(ctx, r, size) <= size {
		return errMinority
	}
	return nil
}

// reachable counts the nodes on this side, itself included. A node that has just been cut
// off sees its peers die one by one, so if they seem to be half of size, it asks them.
func (c *Controller) reachable(ctx context.Context, r roster.Roster, size int) int {
	others := slices.DeleteFunc(r.Living(), func(name string) bool { return name == c.Name })
	if 2*(1+len(others)) < size || len(others) == 0 {
		return 1 + len(others)
	}
	rand.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	asked := others[:min(quorumSample, len(others))]
	return 1 + len(others)*c.answering(ctx, asked)/len(asked)
}

func (c *Controller) answering(ctx context.Context, nodes []string) int {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	replies, _ := peer.Ping.CallAll(ctx, c.gossip, nodes, func(string) peer.Empty { return peer.Empty{} })
	return len(replies)
}
