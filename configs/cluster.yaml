# yaml-language-server: $schema=schema/cluster.schema.json
#
# A made-up cluster with one node in each of twelve cities. `settle demo` runs it.
#
#   settle plan --cluster configs/cluster.yaml configs/queries/*.yaml

# The RTTs are modelled from the distance between the cities, not measured.
latency: rtt.csv

objective:
  traffic: 1        # the cost of 1 MB/s over 1 ms of RTT
  load: {cpu: 20}   # a stream into a node with all its CPU busy counts 20 ms more

nodes:
  - name: frankfurt
    capacity: {cpu: 4, memory: 16GiB}
    load: {cpu: 0.2}    # the part that other work uses
    headroom: 0.15      # the part that plans leave spare
    price: 1            # the cost of using the node at all
    labels: {area: eu}  # for an operator's `requires` and `apart_by`

  - {name: dublin,        capacity: {cpu: 4, memory: 16GiB}, load: {cpu: 0.1},  headroom: 0.15, labels: {area: eu}}
  - {name: london,        capacity: {cpu: 8, memory: 32GiB}, load: {cpu: 0.3},  headroom: 0.15, labels: {area: uk}}
  - {name: paris,         capacity: {cpu: 8, memory: 32GiB}, load: {cpu: 0.15}, headroom: 0.15, labels: {area: eu}}
  - {name: stockholm,     capacity: {cpu: 8, memory: 32GiB}, load: {cpu: 0.05}, headroom: 0.15, labels: {area: eu}}
  - {name: new-york,      capacity: {cpu: 8, memory: 32GiB}, load: {cpu: 0.35}, headroom: 0.15, labels: {area: americas}}
  - {name: chicago,       capacity: {cpu: 8, memory: 32GiB}, load: {cpu: 0.1},  headroom: 0.15, labels: {area: americas}}
  - {name: san-francisco, capacity: {cpu: 4, memory: 16GiB}, load: {cpu: 0.2},  headroom: 0.15, labels: {area: americas}}
  - {name: sao-paulo,     capacity: {cpu: 4, memory: 16GiB}, load: {cpu: 0.1},  headroom: 0.15, labels: {area: americas}}
  - {name: mumbai,        capacity: {cpu: 4, memory: 16GiB}, load: {cpu: 0.15}, headroom: 0.15, labels: {area: asia}}
  - {name: singapore,     capacity: {cpu: 8, memory: 32GiB}, load: {cpu: 0.25}, headroom: 0.15, labels: {area: asia}}
  - {name: tokyo,         capacity: {cpu: 8, memory: 32GiB}, load: {cpu: 0.2},  headroom: 0.15, labels: {area: asia}}

# A node is a site of its own unless it names one. These limits hold for all queries together.
sites:
  mumbai:    {uplink: 30Mbit/s}
  sao-paulo: {uplink: 20Mbit/s, egress: 0.15}   # the price of a GB that leaves
  dublin:    {egress: 0.09}
links:
  - {from: dublin, to: london, bandwidth: 24Mbit/s, egress: 0.02}

# A broker runs no agent, but a source or a sink can be pinned to it.
endpoints:
  - {name: orders-kafka, site: dublin}
