.PHONY: test-solvers

test-solvers: highs ## Compare the solvers' proofs on 50,000 seeded problems
	SETTLE_REQUIRE_HIGHS=1 SETTLE_SEED_FACTOR=200 \
		$(GO) test ./allocate/internal/highs/search -run '^TestSolversAgree$$' -count 1 -timeout 2h -v
