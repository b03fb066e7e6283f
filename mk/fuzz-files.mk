FUZZTIME ?= 20s

.PHONY: fuzz-files
fuzz-files: ## Fuzz the readers of query, cluster and latency files, for FUZZTIME each
	go test ./query -run '^$$' -fuzz '^FuzzParseQueries$$' -fuzztime $(FUZZTIME)
	go test ./query -run '^$$' -fuzz '^FuzzReadCluster$$' -fuzztime $(FUZZTIME)
	go test ./query/internal/table -run '^$$' -fuzz '^FuzzParse$$' -fuzztime $(FUZZTIME)
