package capi

import (
	"errors"

	"github.com/settle/settle/allocate/internal/highs/linear"
)

// Status is how a solve ended.
type Status int

// The statuses.
const (
	Unfinished Status = iota // stopped by a limit or by numerical trouble
	Optimal
	Infeasible
	CutOff // nothing is cheaper than the cut-off
)

// Codes of the C API.
const (
	callFailed                 = -1
	modelOptimal               = 7
	modelInfeasible            = 8
	modelUnboundedOrInfeasible = 9
	modelObjectiveBound        = 11
)

// tolerance is far below HiGHS's defaults, which would let it overfill a node by
// more than a plan's checker allows.
const tolerance = 1e-9

var errRefused = errors.New("HiGHS refused the model, whose numbers may be out of its range")

// instance is one HiGHS object with a program in it.
type instance struct {
	api           *API
	h             uintptr
	columns, rows int
}

func (a *API) newInstance(p *linear.Program) (*instance, error) {
	in := &instance{api: a, h: a.create(), columns: len(p.Cost)}
	a.setBool(in.h, "output_flag", 0)
	a.setInt(in.h, "threads", 1)
	a.setDouble(in.h, "primal_feasibility_tolerance", tolerance)
	// Wrong reduced costs would add up to a bound that is too high, but large costs
	// cannot be resolved any finer.
	largest := 0.0
	for _, cost := range p.Cost {
		largest = max(largest, cost)
	}
	a.setDouble(in.h, "dual_feasibility_tolerance", min(max(tolerance, largest*1e-12), 1e-7))
	a.setOffset(in.h, p.Offset)
	if a.addCols(in.h, int32(in.columns), p.Cost, p.Lower, p.Upper, 0, nil, nil, nil) == callFailed || in.AddRows(&p.Rows) != nil {
		in.Close()
		return nil, errRefused
	}
	return in, nil
}

// AddRows appends constraints.
func (in *instance) AddRows(r *linear.Rows) error {
	if in.api.addRows(in.h, int32(r.Len()), r.Lower, r.Upper, int32(len(r.Column)), r.Start, r.Column, r.Value) == callFailed {
		return errRefused
	}
	in.rows += r.Len()
	return nil
}

// Close frees the instance.
func (in *instance) Close() { in.api.destroy(in.h) }

func (in *instance) run() Status {
	in.api.run(in.h)
	switch in.api.status(in.h) {
	case modelOptimal:
		return Optimal
	case modelInfeasible, modelUnboundedOrInfeasible: // Every column is bounded.
		return Infeasible
	case modelObjectiveBound:
		return CutOff
	default:
		return Unfinished
	}
}
