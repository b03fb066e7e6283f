# yaml-language-server: $schema=../schema/cluster.schema.json
#
# A pool of identical servers in one data centre. Distance plays no part, so a
# plan uses as few servers as it can, and sends as little as it can between them.
#
#   settle plan --cluster configs/pool/cluster.yaml configs/pool/queries.yaml

latency: 1        # ms between any two servers

objective:
  traffic: 0.01   # 100 MB/s between servers cost as much as one more server

nodes:
  # server-1 to server-40
  - {name: server, count: 40, price: 1, capacity: {cpu: 4, memory: 16GiB}}
