SCORE_PLACEMENT = $(SETTLE_BENCH_DIR)/tools/score ./settle $(SETTLE_BENCH_DIR)/cases/trees/* $(SETTLE_BENCH_DIR)/cases/joins/*

.PHONY: bench-placement
bench-placement: build ## Measure placement quality, planning time, the index and reuse
ifneq ($(SETTLE_BENCH_DIR),)
	$(SCORE_PLACEMENT)
	$(SCORE_PLACEMENT) -- --region 32
	$(SCORE_PLACEMENT) -- --region 16
else
	@echo "set SETTLE_BENCH_DIR to measure placement quality and reuse as well"
endif
	$(GO) test ./optimize -run '^$$' -bench 'Quality|Reuse' -benchtime 1x
	$(GO) test ./optimize -run '^$$' -bench 'Scale|FarServices' -benchtime 500x
	$(GO) test ./mapping -run '^$$' -bench 'Nearest|Set'
