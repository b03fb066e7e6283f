package allocbench

import (
	"fmt"
	"testing"

	"github.com/settle/settle/allocate/internal/alloctest"
	"github.com/settle/settle/query"
)

// week has a load that follows office hours, as a part of the peak.
var week = []struct {
	hours query.Hours
	load  float64
}{
	{query.Hours{Period: "night", From: 0, To: 7 * 60}, 0.2},
	{query.Hours{Period: "office", Days: []query.Weekday{0, 1, 2, 3, 4}, From: 7 * 60, To: 19 * 60}, 1},
	{query.Hours{Period: "weekend", Days: []query.Weekday{5, 6}}, 0.4},
	{query.Hours{Period: "evening"}, 0.6},
}

// BenchmarkWeek counts the server-hours of a week on a pool, with the operators that may
// split held steady and with them elastic. A server's price is 1, so prices count servers.
func BenchmarkWeek(b *testing.B) {
	const hoursAWeek = 168
	for _, operators := range []int{20, 50, 100} {
		b.Run(fmt.Sprint("operators-", operators), func(b *testing.B) {
			steady, elastic := plan(b, writeWeek(b, operators, false)).plan, plan(b, writeWeek(b, operators, true)).plan
			report(b, map[string]float64{
				"steady-h": hoursAWeek * steady.Breakdown.Price, "elastic-h": hoursAWeek * elastic.Breakdown.Price,
				"saved-%": 100 * (1 - elastic.Breakdown.Price/steady.Breakdown.Price), "gap-%": 100 * (elastic.Cost / *elastic.Bound - 1),
			})
		})
	}
}

// writeWeek scales the rates and the cpu of a generated case by period. Memory follows too
// in the operators that may split, and stays at its peak in the others.
func writeWeek(b *testing.B, operators int, elastic bool) (folder string) {
	b.Helper()
	folder = writeCase(b, alloctest.Scenario3(1, operators, 20))
	cluster, queries := readCase(b, folder)
	q := &queries[0]
	byPeriod := func(peak float64) (amount query.Amount) {
		for _, w := range week {
			amount = append(amount, w.load*peak)
		}
		return amount
	}
	for _, w := range week {
		cluster.Topology.Calendar.Hours, q.Periods = append(cluster.Topology.Calendar.Hours, w.hours), append(q.Periods, w.hours.Period)
	}
	for i := range q.Operators {
		op := &q.Operators[i]
		op.Rates, op.Demand[query.CPU] = byPeriod(*op.Rate), byPeriod(op.Demand[query.CPU][0])
		if op.Distribution == query.Free {
			op.Elastic, op.Demand[query.Memory] = elastic, byPeriod(op.Demand[query.Memory][0])
		}
	}
	return writeFiles(b, cluster, queries)
}
