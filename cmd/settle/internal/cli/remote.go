package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/settle/settle/api"
)

const (
	// patience ends a request to an agent that took the connection and then hung.
	patience = time.Minute
	// completionPatience keeps a dead agent from freezing the shell's Tab key.
	completionPatience = time.Second
)

// remote holds the flags that lead to an agent.
type remote struct {
	addr, tokenFile, caFile string
}

func addRemote(cmd *cobra.Command) *remote {
	r := &remote{}
	flags := cmd.Flags()
	flags.StringVar(&r.addr, "addr", "", "the agent's API, as `HOST:PORT` or a URL (default $SETTLE_ADDR, or "+api.DefaultAddr+")")
	flags.StringVar(&r.tokenFile, "token-file", "", "`FILE` with the API's token (default $SETTLE_TOKEN_FILE, or the token in $SETTLE_TOKEN)")
	flags.StringVar(&r.caFile, "ca-file", "", "`FILE` with the authority to trust; implies https (default $SETTLE_CA_FILE)")
	return r
}

// connect returns a client that waits for each answer as long as work takes, plus patience.
func (r *remote) connect(work time.Duration) (*api.Client, error) {
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	addr := cmp.Or(r.addr, os.Getenv("SETTLE_ADDR"), api.DefaultAddr)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if caFile := cmp.Or(r.caFile, os.Getenv("SETTLE_CA_FILE")); caFile != "" {
		pem, err := readText(caFile)
		if err != nil {
			return nil, err
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(pem)) {
			return nil, badInputf("%s holds no PEM certificate", caFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
		if !strings.Contains(addr, "://") {
			addr = "https://" + addr
		}
	}
	client, err := api.NewClient(addr, api.WithToken(token), api.WithHTTPClient(&http.Client{
		Transport: transport,
		Timeout:   work + patience,
		// A redirect would turn a write into a GET that succeeds.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}))
	return client, badInput(err)
}

func (r *remote) token() (string, error) {
	if r.tokenFile == "" && os.Getenv(tokenVariable) != "" {
		return readToken("")
	}
	return readToken(cmp.Or(r.tokenFile, os.Getenv("SETTLE_TOKEN_FILE")))
}

// session is what a client command works with.
type session struct {
	*output
	ctx   context.Context
	agent *api.Client
	args  []string
}

// clientCommand completes cmd as a client of an agent. If names is set, the shell
// completes the arguments from it.
func clientCommand(cmd *cobra.Command, names lister, run func(session) error) *cobra.Command {
	remote, out := addRemote(cmd), addOutput(cmd)
	if names != nil {
		cmd.ValidArgsFunction = remote.completer(names)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := remote.connect(0)
		if err != nil {
			return err
		}
		return run(session{out, cmd.Context(), client, args})
	}
	return cmd
}

// optional returns the argument at i, or nothing.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// lister asks an agent for names.
type lister func(context.Context, *api.Client) ([]string, error)

func (r *remote) completer(names lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		var found []string
		if client, err := r.connect(0); err == nil {
			found, _ = names(ctx, client) // a shell has nowhere to show an error
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
}

func queryNames(ctx context.Context, client *api.Client) ([]string, error) {
	list, err := client.Queries(ctx)
	return mapped(list.Queries, func(q api.Query) string { return q.Name }), err
}

func nodeNames(ctx context.Context, client *api.Client) ([]string, error) {
	list, err := client.Nodes(ctx)
	return mapped(list.Nodes, func(n api.Node) string { return n.Name }), err
}

func mapped[T, U any](items []T, f func(T) U) []U {
	result := make([]U, len(items))
	for i, item := range items {
		result[i] = f(item)
	}
	return result
}
