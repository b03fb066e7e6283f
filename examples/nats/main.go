// Command nats runs three settle agents, each beside a NATS server and a small
// CEP worker, moves a running query twice, and checks that every event was
// counted once.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/settle/settle/query"
)

func main() {
	stay := flag.Bool("stay", false, "keep running after the tour, until Ctrl-C")
	flag.Parse()
	if err := run(*stay); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(stay bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "settle-nats-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	c := &cluster{roads: newRoads(), logger: logger, workerHTTP: http.DefaultClient}
	defer c.stop()
	if err := c.start(dir, tourNodes...); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.sites)) {
		fmt.Printf("%-10s agent and dashboard %s, engine %s\n", name, c.sites[name].client.URL(), c.sites[name].EngineAddr)
	}

	if err := c.tour(ctx, printStep); err != nil && ctx.Err() == nil {
		return err
	}
	if stay {
		fmt.Println("\nRunning on. Ctrl-C checks the counts and stops.")
		<-ctx.Done()
	}
	stop() // a second Ctrl-C ends the process
	b, err := c.finish(context.Background())
	if err == nil {
		fmt.Printf("\n%d cars, %d of them slow, %d counted: none lost, none counted twice.\n", b.cars, b.slow, b.counted)
	}
	return err
}

func printStep(step string, p query.Placement) {
	fmt.Printf("\n%s\n%s\n", step, describe(p))
	time.Sleep(3 * time.Second) // time to read it, while cars flow
}

// describe returns a line for each stream, with its reader's shares.
func describe(p query.Placement) string {
	var lines []string
	for _, s := range p.Streams {
		line := fmt.Sprintf("  %-4s %4.0f kB/s -> %-6s on", s.From, s.Rate/1000, s.To)
		on := shares(p, s.To)
		for _, name := range slices.Sorted(maps.Keys(on)) {
			line += fmt.Sprintf(" %s %.0f%%", name, 100*on[name])
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
