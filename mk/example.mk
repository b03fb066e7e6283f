.PHONY: example test-example

example: ## Move a running query between three NATS workers
	go -C examples/nats run . $(EXAMPLEFLAGS)

test-example: ## Test the NATS example, with the race detector
	go -C examples/nats test -race -count=1 -v ./...
