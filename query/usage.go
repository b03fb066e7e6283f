package query

// The resources that have units of their own.
const (
	CPU    = "cpu"    // cores
	Memory = "memory" // bytes
	// NetIn and NetOut are a node's ports, in bytes per second from and to other nodes.
	// Flows use them, not demands, and a node that lists none has no limit.
	NetIn  = "net_in"
	NetOut = "net_out"
)

// Tolerance is the relative rounding error that every limit and comparison forgives.
const Tolerance = 1e-6

// Exceeds reports whether need is more than have, beyond rounding.
func Exceeds(need, have float64) bool {
	const noise = 1e-9 // where have is 0, no relative error forgives anything
	return need > have*(1+Tolerance)+noise
}

// Resources holds one amount for each resource name.
type Resources map[string]float64

// OtherPeriods is the key of a [Usage] that stands for each period not named.
const OtherPeriods = ""

// Usage holds resources by period name. The entry [OtherPeriods] is always
// present unless the usage is empty; for a demand it is the peak.
type Usage map[string]Resources

// In returns the resources that count in period.
func (u Usage) In(period string) Resources {
	if resources, named := u[period]; named {
		return resources
	}
	return u[OtherPeriods]
}

// Plus returns u + factor x v, in every period that either names.
func (u Usage) Plus(factor float64, v Usage) Usage {
	return u.Combine(v, func(a, b float64) float64 { return a + factor*b })
}

// Add is [Usage.Plus] for a running total: like append, it may write to u.
func (u Usage) Add(factor float64, v Usage) Usage {
	for period := range v {
		if u[period] == nil {
			return u.Plus(factor, v)
		}
	}
	for period, total := range u {
		for resource, amount := range v.In(period) {
			total[resource] += factor * amount
		}
	}
	return u
}

// Combine applies f to each resource in every period that u or v names.
func (u Usage) Combine(v Usage, f func(a, b float64) float64) Usage {
	result := make(Usage, max(len(u), len(v)))
	for _, usage := range []Usage{u, v} {
		for period := range usage {
			if result[period] != nil {
				continue
			}
			a, b := u.In(period), v.In(period)
			combined := make(Resources, max(len(a), len(b)))
			for _, resources := range []Resources{a, b} {
				for resource := range resources {
					combined[resource] = f(a[resource], b[resource])
				}
			}
			result[period] = combined
		}
	}
	return result
}

// Periods returns the periods in which u has to fit: those that it names, or
// [OtherPeriods] where it names none. The order is not fixed.
func (u Usage) Periods() []string {
	if len(u) <= 1 {
		return []string{OtherPeriods}
	}
	periods := make([]string, 0, len(u)-1)
	for period := range u {
		if period != OtherPeriods {
			periods = append(periods, period)
		}
	}
	return periods
}

// Peak returns each resource at its highest over [Usage.Periods].
func (u Usage) Peak() Resources {
	peak := Resources{}
	for _, period := range u.Periods() {
		for resource, amount := range u[period] {
			peak[resource] = max(peak[resource], amount)
		}
	}
	return peak
}
