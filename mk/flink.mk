FLINK_VERSIONS ?= 2.2.1 2.3.0
MAVEN      = mvn --quiet --batch-mode --file integrations/flink
FLINK_HOME_OF = $$(integrations/flink/local fetch $(1))
FLINK_TEST = SETTLE_FIELD='$(CURDIR)/settle' $(GO) test -count=1 -v -timeout 90m ./cmd/settle/internal/fieldtest -run

.PHONY: flink-jar demo-flink test-flink lint-flink bench-flink
flink-jar: ## Build and unit-test integrations/flink/adapter/target/settle-flink.jar (Java 17, Maven)
	$(MAVEN) package

demo-flink: highs flink-jar ## Watch agents move a FlinkCEP job on a real Flink cluster
	home=$(call FLINK_HOME_OF,$(lastword $(FLINK_VERSIONS))) && FLINK_HOME=$$home integrations/flink/demo/run ./settle

test-flink: build flink-jar ## Take real Flink jobs through moves and crashes, on each of FLINK_VERSIONS (Linux)
	for version in $(FLINK_VERSIONS); do \
		home=$(call FLINK_HOME_OF,$$version) && SETTLE_FLINK_HOME=$$home $(FLINK_TEST) '^TestFlink$$' || exit 1; \
	done

lint-flink: ## Run google-java-format and Checkstyle
	$(filter-out --quiet,$(MAVEN)) --no-transfer-progress spotless:check checkstyle:check

bench-flink: build flink-jar ## Measure Flink across three sites, and the pause of a move; FIGURE=Pause picks one (Linux, root)
	home=$(call FLINK_HOME_OF,$(lastword $(FLINK_VERSIONS))) && SETTLE_FLINK_HOME=$$home $(FLINK_TEST) '^TestFlinkFigure$(FIGURE)'
