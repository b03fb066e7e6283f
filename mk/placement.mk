.PHONY: bench-placement
bench-placement: build ## Measure placement quality, planning time, merge trees, the index and reuse
	$(GO) test ./optimize -run '^$$' -bench 'Quality|Reuse|MergeTree|NoTimeLeft' -benchtime 1x
	$(GO) test ./optimize -run '^$$' -bench 'Scale|FarServices' -benchtime 500x
	$(GO) test ./mapping -run '^$$' -bench 'Nearest|Set'
ifneq ($(SETTLE_BENCH_DIR),)
	$(SETTLE_BENCH_DIR)/tools/score ./settle $(foreach family,trees joins network delay,$(SETTLE_BENCH_DIR)/cases/$(family)/*)
endif
