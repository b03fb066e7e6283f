package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/settle/settle/api"
	"github.com/settle/settle/cmd/settle/internal/render"
)

func newEndpoint() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "endpoint",
		Short:      "Add, list and remove places that run no agent, such as brokers",
		SuggestFor: []string{"endpoints"},
		// Cobra checks the arguments only of a command that runs.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newEndpointAdd(), newEndpointList(), newEndpointRemove())
	return cmd
}

func newEndpointAdd() *cobra.Command {
	var site string
	cmd := clientCommand(&cobra.Command{
		Use:   "add NAME HOST:PORT",
		Short: "Add an endpoint, or change its address and site",
		Long: `Add an endpoint, or change its address and site. An operator without a demand can then
be pinned to it. Agents measure it by timing a TCP connect, and send it nothing.`,
		Example: "  settle endpoint add orders-kafka kafka.example:9092 --site eu-central-1",
		Args:    takes(2, 2),
	}, nil, func(s session) error {
		e, err := s.agent.PutEndpoint(s.ctx, api.Endpoint{Name: s.args[0], Address: s.args[1], Site: site})
		if err != nil {
			return err
		}
		if len(e.UnreachableFrom) > 0 {
			say(s.cmd, "warning: %s cannot connect to %s; check the address", strings.Join(e.UnreachableFrom, ", "), e.Address)
		}
		return s.line(e, "Endpoint %s is at %s, in site %s (%s).", e.Name, e.Address, e.Site, stored(e.Copies))
	})
	cmd.Flags().Var(value(&site, "NAME", parseName), "site", "where it stands, for limits on bandwidth and prices of egress (default: its name)")
	return cmd
}

func newEndpointList() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "list",
		Short: "List the endpoints, with the queries that use them and the nodes that cannot reach them",
		Args:  takes(0, 0),
	}, nil, func(s session) error {
		list, err := s.agent.Endpoints(s.ctx)
		if err != nil {
			return err
		}
		return s.print(list, render.Endpoints(list.Endpoints))
	})
}

func newEndpointRemove() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:   "remove NAME",
		Short: "Remove an endpoint that no query names",
		Args:  takes(1, 1),
	}, endpointNames, func(s session) error {
		written, err := s.agent.RemoveEndpoint(s.ctx, s.args[0])
		if err != nil {
			return err
		}
		return s.line(written, "Removed endpoint %s (%s).", s.args[0], stored(written.Copies))
	})
}

func endpointNames(ctx context.Context, client *api.Client) ([]string, error) {
	list, err := client.Endpoints(ctx)
	return mapped(list.Endpoints, func(e api.Endpoint) string { return e.Name }), err
}
