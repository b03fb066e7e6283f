# Counts the slow cars on each road, every two seconds.
name: congestion
operators:
  - name: cars
    node: frankfurt
    rate: 40kB/s            # wrong on purpose: the sensors send 160 kB/s
    config: {op: source}
  - name: slow
    inputs: [cars]
    selectivity: 0.6
    distribution: free
    demand: {cpu: 2}
    config: {op: filter, below_kmh: 80}
  - name: jams
    inputs: [slow]
    rate: 32kB/s
    distribution: keyed
    key: road
    demand: {cpu: 5}        # more than one node has, so it is always split
    state: 64kB
    config: {op: count, window_ms: 2000}
  - name: alerts
    inputs: [jams]
    node: dublin
    config: {op: sink}
