# Prometheus alert rules, for agents scraped as the job "settle". Every agent
# reports the cluster's members and queries, so those rules take the maximum.
groups:
  - name: settle
    rules:
      - alert: SettleAgentDown
        expr: up{job="settle"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Its engine gets no new assignments."

      - alert: SettleAgentNotReady
        expr: settle_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not caught up with its cluster. `settle status` there says what it waits for."

      - alert: SettleNodeDead
        expr: max by (job) (settle_members{state="dead"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nodes are dead or cut off. See `settle nodes`; `settle forget` drops one for good."

      - alert: SettleQueryNotPlaced
        expr: max by (job, state) (settle_queries{state=~"pending|degraded"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Queries are {{ $labels.state }}. `settle status` says why."

      - alert: SettleNodeOverloaded
        expr: settle_overloaded == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No move has cured the overload of {{ $labels.instance }}. Add capacity or remove work."

      - alert: SettleStoreFailing
        expr: increase(settle_store_errors_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its store. Check its disk."

      - alert: SettleAgentWarns
        expr: settle_warnings > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} needs a person. `settle status` there says why."

      - alert: SettleMovingOften
        expr: sum by (job) (increase(settle_moves_total[1h])) > 6 * (1 + max by (job) (settle_queries{state="placed"}))
        labels: {severity: warning}
        annotations:
          summary: "Queries move over six times an hour each. See `settle history`; raise min_gain or cool_down."

      - alert: SettleCoordinateUnsettled
        expr: settle_coordinate_error > 0.5 and on (job, instance) settle_members{state="alive"} > 2
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The RTTs of {{ $labels.instance }} fit no coordinate, so regions may miss it."
