package highs

import (
	"context"
	"os"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/highs/capi"
	"github.com/settle/settle/allocate/internal/highs/child"
	"github.com/settle/settle/allocate/internal/highs/search"
)

// RunChildIfAsked serves solves and exits if this process was started by a
// [Solver], and otherwise returns. Call it first in main and in TestMain.
func RunChildIfAsked() {
	path, isChild := child.Argument()
	if !isChild {
		return
	}
	api, err := capi.Load(path)
	child.Serve(func(ctx context.Context, job child.Job, costs <-chan float64, report func(child.Report)) error {
		if err != nil {
			return err
		}
		return serve(ctx, api, job, costs, report)
	})
	os.Exit(0)
}

func serve(ctx context.Context, api *capi.API, job child.Job, costs <-chan float64, report func(child.Report)) error {
	record := search.NewRecord(job.Problem, func(shares [][]allocate.Share, bound float64) {
		report(child.Report{Shares: shares, Bound: bound})
	})
	record.Match(job.Cost)
	go func() {
		for {
			select {
			case cost := <-costs:
				record.Match(cost)
			case <-ctx.Done():
				return
			}
		}
	}()
	// The parent may wait to hear that HiGHS has the problem before it accepts a proof of its own.
	report(child.Report{})
	return search.Searcher{API: api, Threads: job.Threads}.Run(ctx, record)
}
