PROMTOOL ?= promtool

.PHONY: test-alerts test-kubernetes
test-alerts: ## Test configs/alerts.yaml with Prometheus's promtool
	$(PROMTOOL) test rules configs/alerts_test.yaml

test-kubernetes: ## Give the manifests to a real API server, from conda-forge (Linux, curl, jq)
	tools=$$(scripts/conda-tools kubernetes kubernetes-server=1.34 kubernetes-client=1.34 etcd=3.4) && \
		SETTLE_KUBERNETES=$$tools $(GO) test -count=1 -v -run 'Kubernetes|DNS' ./cmd/settle/internal/cli
