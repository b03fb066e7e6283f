# yaml-language-server: $schema=../schema/query.schema.json
#
# The standing queries of a web shop, for the pool in cluster.yaml. Each is an
# operator, and some read the results of others. Nothing is pinned. A `free` one
# may be split over servers; the others run whole.
name: shop
operators:
  - {name: clicks, rate: 12MB/s, distribution: free, demand: {cpu: 5, memory: 4GiB}}
  - {name: orders, rate: 3MB/s, demand: {cpu: 1.2, memory: 3GiB}}
  - {name: stock, rate: 1MB/s, demand: {cpu: 0.6, memory: 5GiB}}

  - {name: sessions, inputs: [clicks], rate: 5MB/s, distribution: free, demand: {cpu: 3.5, memory: 26GiB}}
  - {name: bots, inputs: [clicks], rate: 500kB/s, distribution: free, demand: {cpu: 2.4, memory: 6GiB}}
  - {name: trending, inputs: [sessions], rate: 800kB/s, demand: {cpu: 1.5, memory: 7GiB}}
  - {name: funnels, inputs: [sessions, orders], rate: 2MB/s, distribution: free, demand: {cpu: 2.8, memory: 14GiB}}
  - {name: abuse, inputs: [bots, orders], rate: 100kB/s, demand: {cpu: 1.8, memory: 4GiB}}
  - {name: reorder, inputs: [orders, stock], rate: 200kB/s, demand: {cpu: 0.7, memory: 2GiB}}
  - {name: pricing, inputs: [trending, stock], rate: 400kB/s, demand: {cpu: 2.2, memory: 6GiB}}
  - {name: offers, inputs: [funnels, pricing], rate: 1MB/s, distribution: free, demand: {cpu: 3, memory: 9GiB}}
  - {name: report, inputs: [abuse, reorder, offers], demand: {cpu: 0.4, memory: 1GiB}}
