FIELD = SETTLE_FIELD=$(CURDIR)/settle $(GO) test -count=1 -v -timeout 30m ./cmd/settle/internal/fieldtest -run

.PHONY: test-netns test-field bench-idle
test-netns: build ## Delay and partition real agents in network namespaces (Linux, root)
	$(FIELD) '^TestNamespaces'

test-field: build ## Put real agents through CPU load, kill -9 and a full disk (Linux)
	$(FIELD) '^Test(CPU|Kill|FullDisk)'

bench-idle: build ## Measure an idle agent with 1,000 queries, then soak it (Linux)
	$(FIELD) '^Test(Idle|Soak)'
