# yaml-language-server: $schema=../schema/query.schema.json
#
# Two queries that start alike. Operators with the same signature, settings and
# inputs compute the same stream, so settle runs them once where that is cheaper.
name: price-alerts
operators:
  - {name: trades, node: chicago, rate: 4MB/s, signature: trades-v1}
  - name: candles
    inputs: [trades]
    selectivity: 0.05
    demand: {cpu: 2, memory: 2GiB}
    signature: candles-1s
  - {name: swings, inputs: [candles], selectivity: 0.1, demand: {cpu: 0.5, memory: 512MiB}}
  - {name: desk, inputs: [swings], node: london}
---
name: price-history
operators:
  - {name: trades, node: chicago, rate: 4MB/s, signature: trades-v1}
  - name: candles
    inputs: [trades]
    selectivity: 0.05
    demand: {cpu: 2, memory: 2GiB}
    signature: candles-1s
  - {name: archive, inputs: [candles], node: paris}
