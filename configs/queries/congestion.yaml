# yaml-language-server: $schema=../schema/query.schema.json
#
# A pipeline that is too large for the node where its events arise, so it is split.
name: congestion
operators:
  # `node` pins an operator. Sources and sinks are usually pinned.
  - {name: cars, node: frankfurt, rate: 6MB/s}

  - name: slow
    inputs: [cars]
    selectivity: 0.15       # 15% of the input goes on
    distribution: free      # any node may take any fraction of the events
    demand: {cpu: 3.5, memory: 1GiB}
    config: {epl: "select road, speed from cars where speed < 20"}

  - name: jams
    inputs: [slow]
    rate: 25kB/s            # the output, given outright
    distribution: keyed     # all events of one road meet on one node
    key: road
    demand: {cpu: 1.5, memory: 5GiB}
    state: 2GiB             # what a move has to carry
    requires: {area: eu}    # only nodes with this label
    config: {epl: "select road from slow#time(5 min) group by road having count(*) > 40"}

  - {name: alerts, inputs: [jams], node: dublin}
