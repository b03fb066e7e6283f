package highs

import (
	"fmt"
	"io"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/internal/highs/model"
	"github.com/settle/settle/allocate/internal/problem"
)

// WriteMPS writes the plain model of p in free MPS format; it needs no library.
// If relaxed, the model's optimum is only a lower bound on p's cost, since p has a
// shuffle that may be split at both ends, or key slots that restrict its flows.
func WriteMPS(w io.Writer, p *allocate.Problem) (relaxed bool, err error) {
	relaxed = model.Relaxed((*problem.Problem)(p))
	comments := []string{
		"share_I_N: the fraction of operator I on node N. used_N: node N is in use.",
		"local_S_N: the part of stream S that stays on node N. flow_S_A_B: the part from node A to B,",
		"each of which stands for the nodes of its site that no limit tells from it.",
		"piece_I_N: I has a share on N. gain_I_N: that share less the running one.",
		"side_P_D: the first operator of apart pair P may use domain D, and the second may not.",
	}
	if len(p.DelayLimits) > 0 {
		comments = append(comments, "arrival_L_I_N: when events reach I on N, under delay limit L. carries_C: column C is above 0.")
	}
	if (*problem.Problem)(p).HasPeriods() {
		comments = append(comments, "busy_N_P: node N is in use in period P. An elastic operator is listed once for each of its demands.")
	}
	if relaxed {
		comments = append(comments, "This is a relaxation: it chooses flows that keys would dictate, so it gives a lower bound.")
	}
	for i, op := range p.Operators {
		comments = append(comments, fmt.Sprintf("operator %d: %+q", i, op.Name))
	}
	for n, node := range p.Nodes {
		comments = append(comments, fmt.Sprintf("node %d: %+q, at site %d", n, node.Name, node.Site))
	}
	for k, s := range p.Streams {
		comments = append(comments, fmt.Sprintf("stream %d: operator %d to %d", k, s.From, s.To))
	}
	return relaxed, model.Plain((*problem.Problem)(p)).WriteMPS(w, comments)
}
