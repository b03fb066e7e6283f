# The baseline takes half an hour, so it runs only for Speed, with the outside cases,
# while its result file is missing.
ALLOCATION_BASELINE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/settle/allocation-baseline.txt
ALLOCATION_BENCH    ?= .
baseline_if_needed  := $(if $(SETTLE_BENCH_DIR),$(shell echo BenchmarkSpeed | grep -Eq '$(firstword $(subst /, ,$(ALLOCATION_BENCH)))' && echo $(ALLOCATION_BASELINE)))

.PHONY: bench-allocation
bench-allocation: highs $(baseline_if_needed) ## Measure the solvers against the textbook model, and against each other
	SETTLE_BINARY=$(abspath settle) SETTLE_BASELINE=$(abspath $(ALLOCATION_BASELINE)) \
		$(GO) test ./allocate/internal/allocbench -run '^$$' -bench '$(ALLOCATION_BENCH)' -benchtime 1x -timeout 1h

$(ALLOCATION_BASELINE): | highs
	@test -d "$(SETTLE_BENCH_DIR)/cases" || { echo "set SETTLE_BENCH_DIR to the folder that holds cases/ and tools/"; exit 1; }
	@command -v glpsol >/dev/null || { echo "the baseline needs glpsol; install GLPK (Debian's glpk-utils)"; exit 1; }
	mkdir -p $(dir $@)
	PATH="$$PATH:$(or $(XDG_DATA_HOME),$(HOME)/.local/share)/settle/highs/bin" $(SETTLE_BENCH_DIR)/tools/baseline 120 \
		$(filter-out %/large-100,$(wildcard $(SETTLE_BENCH_DIR)/cases/thesis/*)) >$@.part
	mv $@.part $@
