package demo

import (
	"context"
	"fmt"

	"github.com/settle/settle/api"
	"github.com/settle/settle/internal/netem"
)

// startEndpoints gives each of the cluster's endpoints a host on the emulated network.
func (d *Demo) startEndpoints(ctx context.Context) error {
	for _, e := range d.cfg.Cluster.Endpoints {
		host := d.network.Attach(e.Name)
		go d.accept(host)
		if _, err := d.members[0].client.PutEndpoint(ctx, api.Endpoint{Name: e.Name, Address: host.Addr(), Site: e.Site}); err != nil {
			return fmt.Errorf("add endpoint %s: %w", e.Name, err)
		}
	}
	return nil
}

// accept takes the connects by which agents measure a host.
func (d *Demo) accept(host *netem.Transport) {
	for {
		select {
		case conn := <-host.StreamCh():
			_ = conn.Close() // nothing was sent
		case <-d.closed:
			return
		}
	}
}
