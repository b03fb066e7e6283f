# yaml-language-server: $schema=../schema/query.schema.json
#
# Readings from four places, cleaned where they arise and summed on the way.
name: grid
periods: [day, night]       # a demand may now give one value for each
operators:
  - {name: meters-in, node: mumbai, rate: 24Mbit/s}
  - {name: meters-sg, node: singapore, rate: 16Mbit/s}
  - {name: meters-br, node: sao-paulo, rate: 12Mbit/s}
  - {name: meters-us, node: chicago, rate: 20Mbit/s}

  - name: clean
    inputs: [meters-in, meters-sg, meters-br, meters-us]
    distribution: per_input # one copy for each input, with its part of the demand
    selectivity: 0.4
    demand: {cpu: [3, 1], memory: 2GiB}

  - name: totals
    inputs: [clean]
    kind: aggregate         # any of the copies may be merged early
    rate: 200kB/s
    demand: {cpu: [1, 1.5], memory: 1GiB}

  - {name: control-room, inputs: [totals], node: stockholm}
