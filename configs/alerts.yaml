# Prometheus alert rules, for agents scraped as the job "settle". docs/monitoring.md
# says what to do about each. Several agents report on one query, node or link, so
# those rules take the maximum.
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
        expr: max by (job, query) (settle_query_state{state=~"pending|degraded"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Query {{ $labels.query }} is pending or degraded. `settle status {{ $labels.query }}` says why."

      - alert: SettleQueryLate
        expr: max by (job, query) (settle_query_delay_seconds > settle_query_max_delay_seconds)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Query {{ $labels.query }} is over its max_delay, and no move has cured that."

      - alert: SettleMoveStuck
        expr: max by (job, query) (settle_move_age_seconds) > 900
        labels: {severity: warning}
        annotations:
          summary: "A move of {{ $labels.query }} has taken over 15 min. `settle status {{ $labels.query }}` says who holds it up."

      - alert: SettleDrainStuck
        expr: max by (job, node) (settle_drain_stuck_queries) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The drain of {{ $labels.node }} cannot finish, since its work fits nowhere else."

      - alert: SettleDrainSlow
        expr: max by (job, node) (settle_drain_queries) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.node }} has been draining for an hour, and still runs work."

      - alert: SettleNodeOverloaded
        expr: settle_overloaded == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "No move has cured the overload of {{ $labels.instance }}. Add capacity or remove work."

      - alert: SettleClusterFull
        expr: sum by (job, resource) (max by (job, node, resource) (settle_node_committed{resource!~"net_.*"}))
          > 0.9 * sum by (job, resource) (max by (job, node, resource) (settle_node_usable))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Over 90% of the usable {{ $labels.resource }} is committed, so a failed node may not be replaced."

      - alert: SettleEngineGone
        expr: settle_engine{state=~"silent|missing"} == 1 unless on (job, instance) settle_coordinator
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The engine beside {{ $labels.instance }} is {{ $labels.state }}, so that node takes no new work."

      - alert: SettleLinkFull
        expr: max by (job, kind, from, to) (settle_link_rate_bytes > 0.9 * settle_link_capacity_bytes)
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "The {{ $labels.kind }} limit is over 90% full, so it has little room for growth or repairs."

      - alert: SettleLinkOverloaded
        expr: max by (job, kind, from, to) (settle_link_rate_bytes > 1.01 * settle_link_capacity_bytes)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Queries send more than the {{ $labels.kind }} limit allows, and no move has cured that."

      - alert: SettleEndpointUnreachable
        expr: count by (job, endpoint) (settle_endpoint_unreachable) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Agents cannot connect to endpoint {{ $labels.endpoint }}. `settle endpoint list` names them."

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
