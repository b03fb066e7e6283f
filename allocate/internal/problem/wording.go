package problem

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// namesShown keeps a message about a thousand operators readable.
const namesShown = 4

// amount writes a quantity of the dimension's resource in readable units.
func (d Dimension) amount(x float64) string {
	switch d.Resource {
	case "cpu":
		if number(x) == "1" {
			return "1 core"
		}
		return number(x) + " cores"
	case "memory":
		units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
		for x >= 1024 && len(units) > 1 {
			x, units = x/1024, units[1:]
		}
		return number(x) + " " + units[0]
	}
	return number(x)
}

// number writes x to four significant digits, with an exponent only if it is minute.
func number(x float64) string {
	if x > 0 && x < 1e-6 {
		return strconv.FormatFloat(x, 'g', 4, 64)
	}
	if x > 0 && x < 1000 {
		scale := math.Pow(10, 3-math.Floor(math.Log10(x)))
		return strconv.FormatFloat(math.Round(x*scale)/scale, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', 0, 64)
}

// beyondRounding returns x, or 0 if beside whole it is what subtracting leaves of nothing.
func beyondRounding(x, whole float64) float64 {
	if x < whole*CapacityTolerance {
		return 0
	}
	return x
}

// Percent writes a part of an operator.
func Percent(part float64) string { return number(100*beyondRounding(part, 1)) + "%" }

// Need words a quantity with its resource and period.
func (d Dimension) Need(x float64) string {
	if d.Period == "" {
		return d.amount(x) + " of " + d.Resource
	}
	return d.amount(x) + " of " + d.Resource + " in period " + d.Period
}

// Shortfall words a need that exceeds what a holder, such as "it has", has free.
func (d Dimension) Shortfall(need float64, holder string, free float64) string {
	free = beyondRounding(free, need)
	return fmt.Sprintf("%s, but %s %s free: short by %s", d.Need(need), holder, d.amount(free), d.amount(need-free))
}

// OperatorNames words a list of operators, briefly if it is long.
func (p *Problem) OperatorNames(operators []int) string {
	return List(operators, func(i int) string { return p.Operators[i].Name })
}

// NodeNames words a list of nodes, briefly if it is long.
func (p *Problem) NodeNames(nodes []int) string {
	return List(nodes, func(n int) string { return p.Nodes[n].Name })
}

// List writes "a", "a and b" or "a, b, c, d and 5 more".
func List(items []int, name func(int) string) string {
	var names []string
	for k, item := range items {
		if k == namesShown && len(items) > namesShown+1 {
			names = append(names, fmt.Sprintf("%d more", len(items)-k))
			break
		}
		names = append(names, name(item))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// Agree picks the wording for one thing or for several.
func Agree(count int, one, several string) string {
	if count == 1 {
		return one
	}
	return several
}

// bandwidth writes bytes a second.
func bandwidth(x float64) string {
	units := []string{"B/s", "kB/s", "MB/s", "GB/s"}
	for x >= 1000 && len(units) > 1 {
		x, units = x/1000, units[1:]
	}
	return number(x) + " " + units[0]
}

// Shortfall words a load that exceeds the limit.
func (l Limit) Shortfall(load float64) string {
	free := beyondRounding(l.Free, load)
	return fmt.Sprintf("%s would carry %s, but it has %s free: short by %s", l.Name, bandwidth(load), bandwidth(free), bandwidth(load-free))
}

// Lateness words a path that takes longer than a limit.
func (p *Problem) Lateness(limit DelayLimit, path []Stop, ms float64) string {
	var nodes []string
	for _, stop := range path {
		nodes = append(nodes, p.Nodes[stop.Node].Name)
	}
	return fmt.Sprintf("the path from %s to %s (%s) would take %s ms, but %s is %s ms: short by %s ms",
		p.Operators[path[0].Operator].Name, p.Operators[path[len(path)-1].Operator].Name, strings.Join(slices.Compact(nodes), " -> "),
		number(ms), limit.Name, number(limit.MostMs), number(ms-limit.MostMs))
}
