# Three made-up sites. The sensors' gateway is too small to look for patterns itself.
latency: rtt.csv
objective: {traffic: 1, load: {cpu: 20}}
nodes:
  - {name: lisbon,    capacity: {cpu: 2, memory: 4GiB},  headroom: 0.15, labels: {role: gateway}}
  - {name: madrid,    capacity: {cpu: 8, memory: 32GiB}, headroom: 0.15, labels: {role: worker}}
  - {name: frankfurt, capacity: {cpu: 8, memory: 32GiB}, headroom: 0.15, labels: {role: worker}}
