.PHONY: bench-gossip
bench-gossip: ## Measure gossip traffic and the spread of writes among 50 and 500 nodes
	SETTLE_GOSSIP_NODES=50 go test -count=1 -v -run 'TestScale|TestConverges' ./node/internal/ledger
	SETTLE_GOSSIP_NODES=500 go test -count=1 -v -timeout 30m -run TestScaleTraffic ./node/internal/ledger
