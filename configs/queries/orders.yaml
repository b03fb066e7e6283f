# yaml-language-server: $schema=../schema/query.schema.json
#
# A topic on a broker in Dublin. The node there is too small to parse it all, and the
# link to London, the next nearest, is too thin for the rest.
name: orders
max_delay: 40ms             # from the broker to the ledger, in the network
operators:
  - {name: topic, node: orders-kafka, rate: 12MB/s}

  - name: parse
    inputs: [topic]
    selectivity: 0.05
    distribution: free
    demand: {cpu: 6, memory: 2GiB}

  - {name: ledger, inputs: [parse], node: london}
