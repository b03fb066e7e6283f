# yaml-language-server: $schema=../schema/query.schema.json
#
# A join of three streams. settle chooses the order of the join together with the
# place of each step.
name: fraud
operators:
  - {name: payments, node: new-york, rate: 3MB/s}
  - {name: logins, node: san-francisco, rate: 2MB/s}
  - {name: devices, node: tokyo, rate: 1MB/s}

  - name: match
    inputs: [payments, logins, devices]
    kind: join
    # A step's rate is the sum of its inputs times each selectivity inside it.
    predicates:
      - {between: [payments, logins], selectivity: 0.3}
      - {between: [logins, devices], selectivity: 0.1}
    demand: {cpu: 2, memory: 4GiB}
    state: 500MB

  - name: score
    inputs: [match]
    selectivity: 0.05
    demand: {cpu: 1, memory: 2GiB}

  - {name: review, inputs: [score], node: london}
