GO      ?= go
LINT    ?= golangci-lint
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
MODULES := . $(patsubst %/go.mod,%,$(wildcard examples/*/go.mod))
LDFLAGS := -X github.com/settle/settle/cmd/settle/internal/cli.version=$(VERSION)

# Tests and benchmarks that need outside data skip without this folder.
ifneq ($(wildcard ../shared/cases),)
SETTLE_BENCH_DIR ?= $(abspath ../shared)
export SETTLE_BENCH_DIR
endif

.DEFAULT_GOAL := help
.PHONY: help build highs demo test lint release clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build ./settle
	CGO_ENABLED=0 $(GO) build -ldflags '$(LDFLAGS)' -o settle ./cmd/settle

highs: build ## Install HiGHS for this user, unless settle finds one
	@scripts/install-highs ./settle

demo: highs ## Watch a dozen agents place and move queries
	./settle demo $(DEMOFLAGS)

test: highs ## Run the tests; TESTFLAGS=-race adds the race detector
	@status=0; for module in $(MODULES); do \
		$(GO) -C $$module test $(TESTFLAGS) ./... || status=1; \
	done; exit $$status

lint: ## Run gofmt, go vet and golangci-lint
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on:" $$unformatted; exit 1; }
	@for module in $(MODULES); do \
		(cd $$module && $(GO) vet ./... && $(LINT) run ./...) || exit 1; \
	done
	$(GO) vet -tags nohighs ./...

release: ## Build archives for Linux and macOS in dist/
	GO='$(GO)' LDFLAGS='$(LDFLAGS)' scripts/release '$(or $(VERSION),dev)'

clean: ## Remove what was built
	rm -rf settle bin dist

include $(wildcard mk/*.mk)
