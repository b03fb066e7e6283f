# The baseline takes half an hour, so it runs only while its result file is missing.
ALLOCATION_BASELINE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/settle/allocation-baseline.txt
ALLOCATION_BENCH    ?= .

.PHONY: bench-allocation
bench-allocation: highs $(ALLOCATION_BASELINE) ## Measure the solvers against their targets, and against each other
	SETTLE_BINARY=$(abspath settle) SETTLE_BASELINE=$(abspath $(ALLOCATION_BASELINE)) \
		$(GO) test ./internal/allocbench -run '^$$' -bench '$(ALLOCATION_BENCH)' -benchtime 1x -timeout 1h

$(ALLOCATION_BASELINE): | highs
	@test -d "$(SETTLE_BENCH_DIR)/cases" || { echo "set SETTLE_BENCH_DIR to the folder that holds cases/ and tools/"; exit 1; }
	mkdir -p $(dir $@)
	PATH="$$PATH:$(or $(XDG_DATA_HOME),$(HOME)/.local/share)/settle/highs/bin" $(SETTLE_BENCH_DIR)/tools/baseline 120 \
		$(filter-out %/large-100,$(wildcard $(SETTLE_BENCH_DIR)/cases/thesis/*)) >$@.part
	mv $@.part $@
