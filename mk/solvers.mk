# Each unit of the factor adds 200 problems.
SOLVER_SEED_FACTOR ?= 250

.PHONY: test-solvers

test-solvers: highs ## Compare the solvers' proofs on 50,000 seeded problems
	SETTLE_REQUIRE_HIGHS=1 SETTLE_SEED_FACTOR=$(SOLVER_SEED_FACTOR) \
		$(GO) test ./allocate/internal/highs/search -run '^TestSolversAgree$$' -count 1 -timeout 2h -v
