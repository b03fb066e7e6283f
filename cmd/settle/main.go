// Command settle places the operators of stream queries on a cluster's nodes, and
// keeps them well placed as load and latency change.
package main

import (
	"os"

	"github.com/settle/settle/cmd/settle/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
