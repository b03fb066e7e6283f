package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/settle/settle/allocate"
	"github.com/settle/settle/allocate/highs"
)

const (
	solverAuto    = "auto"
	solverHiGHS   = "highs"
	solverBuiltin = "builtin"
)

func addSolverChoice(cmd *cobra.Command, choice *string) {
	addChoice(cmd, choice, "solver", "auto uses HiGHS where it is installed", solverAuto, solverHiGHS, solverBuiltin)
}

// solver is an [allocate.Solver] with a name, and processes to end.
type solver struct {
	allocate.Solver
	name  string
	close func()
}

// openSolver returns the solver chosen, and warns where auto has to do without HiGHS.
func openSolver(choice string, warn func(message string), opts ...highs.Option) (solver, error) {
	builtin := solver{allocate.Builtin{}, solverBuiltin, func() {}}
	if choice == solverBuiltin {
		return builtin, nil
	}
	lib, err := highs.Find()
	switch {
	case err != nil && choice == solverHiGHS:
		return solver{}, fmt.Errorf("--solver highs: %w", err)
	case err != nil:
		warn(fmt.Sprintf("using the built-in solver: %v", err))
		return builtin, nil
	}
	exact := highs.NewSolver(lib, opts...)
	if choice == solverHiGHS {
		return solver{exact.Always(), solverHiGHS, exact.Close}, nil
	}
	return solver{exact, solverHiGHS, exact.Close}, nil
}
