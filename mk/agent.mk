SEEDS ?= 200

.PHONY: test-promises bench-agent
test-promises: ## Check the guarantees in SEEDS simulations of a failing cluster
	SETTLE_SEEDS=$(SEEDS) $(GO) test -count=1 -timeout 0 -run TestPromises ./node

bench-agent: ## Measure whole agents in virtual time; FIGURE=Day picks one figure
	SETTLE_FIGURES=1 $(GO) test -count=1 -timeout 0 -v -run 'TestFigure$(FIGURE)' ./node
