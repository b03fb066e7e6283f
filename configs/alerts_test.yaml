# make test-alerts. Each rule is quiet at first, and then fires for only what is at fault.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="settle",instance="a"}', values: 1 1 0+0x9}
      - {series: 'up{job="other",instance="b"}', values: 0+0x11}
    alert_rule_test:
      - {alertname: SettleAgentDown, eval_time: 3m}
      - alertname: SettleAgentDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, instance: a}
            exp_annotations: {summary: "a does not answer. Its engine gets no new assignments."}

  - interval: 1m
    input_series:
      - {series: 'settle_ready{job="settle",instance="a"}', values: 0+0x9}
      - {series: 'settle_ready{job="settle",instance="b"}', values: 0 0 1+0x7}
    alert_rule_test:
      - {alertname: SettleAgentNotReady, eval_time: 4m}
      - alertname: SettleAgentNotReady
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, instance: a}
            exp_annotations: {summary: "a has not caught up with its cluster. `settle status` there says what it waits for."}

  - interval: 1m
    input_series:
      - {series: 'settle_members{job="settle",instance="a",state="dead"}', values: 0 1+0x9}
      - {series: 'settle_members{job="settle",instance="b",state="dead"}', values: 0 1+0x9}
      - {series: 'settle_members{job="settle",instance="a",state="alive"}', values: 2+0x10}
    alert_rule_test:
      - {alertname: SettleNodeDead, eval_time: 5m}
      - alertname: SettleNodeDead
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning}
            exp_annotations: {summary: "Nodes are dead or cut off. See `settle nodes`; `settle forget` drops one for good."}

  - interval: 1m
    input_series:
      - {series: 'settle_query_state{job="settle",instance="a",query="q",state="degraded"}', values: 1 1 1 0+0x7}
      - {series: 'settle_query_state{job="settle",instance="b",query="q",state="pending"}', values: 0 0 0 1+0x7}
      - {series: 'settle_query_state{job="settle",instance="a",query="fine",state="placed"}', values: 1+0x10}
    alert_rule_test:
      - {alertname: SettleQueryNotPlaced, eval_time: 4m}
      - alertname: SettleQueryNotPlaced
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: settle, severity: critical, query: q}
            exp_annotations: {summary: "Query q is pending or degraded. `settle status q` says why."}

  - interval: 1m
    input_series:
      - {series: 'settle_query_delay_seconds{job="settle",instance="a",query="q"}', values: 0.03 0.04+0x20}
      - {series: 'settle_query_max_delay_seconds{job="settle",instance="a",query="q"}', values: 0.03+0x21}
    alert_rule_test:
      - {alertname: SettleQueryLate, eval_time: 15m}
      - alertname: SettleQueryLate
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, query: q}
            exp_annotations: {summary: "Query q is over its max_delay, and no move has cured that."}

  - interval: 1m
    input_series:
      - {series: 'settle_move_age_seconds{job="settle",instance="a",query="q"}', values: 0+60x20}
      - {series: 'settle_move_age_seconds{job="settle",instance="a",query="fine"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: SettleMoveStuck, eval_time: 15m}
      - alertname: SettleMoveStuck
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, query: q}
            exp_annotations: {summary: "A move of q has taken over 15 min. `settle status q` says who holds it up."}

  - interval: 1m
    input_series:
      - {series: 'settle_drain_stuck_queries{job="settle",instance="a",node="n"}', values: 0 2+0x9}
      - {series: 'settle_drain_stuck_queries{job="settle",instance="a",node="empty"}', values: 0+0x10}
    alert_rule_test:
      - {alertname: SettleDrainStuck, eval_time: 5m}
      - alertname: SettleDrainStuck
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, node: n}
            exp_annotations: {summary: "The drain of n cannot finish, since its work fits nowhere else."}

  - interval: 1m
    input_series:
      - {series: 'settle_drain_queries{job="settle",instance="a",node="n"}', values: 3+0x70}
      - {series: 'settle_drain_queries{job="settle",instance="a",node="empty"}', values: 0+0x70}
    alert_rule_test:
      - {alertname: SettleDrainSlow, eval_time: 59m}
      - alertname: SettleDrainSlow
        eval_time: 61m
        exp_alerts:
          - exp_labels: {job: settle, severity: info, node: n}
            exp_annotations: {summary: "n has been draining for an hour, and still runs work."}

  - interval: 1m
    input_series:
      - {series: 'settle_overloaded{job="settle",instance="a"}', values: 1+0x9}
      - {series: 'settle_overloaded{job="settle",instance="b"}', values: 1 1 0+0x7}
    alert_rule_test:
      - {alertname: SettleNodeOverloaded, eval_time: 4m}
      - alertname: SettleNodeOverloaded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, instance: a}
            exp_annotations: {summary: "No move has cured the overload of a. Add capacity or remove work."}

  - interval: 1m
    input_series:
      - {series: 'settle_node_committed{job="settle",instance="a",node="a",resource="cpu"}', values: 4+0x40}
      - {series: 'settle_node_committed{job="settle",instance="b",node="a",resource="cpu"}', values: 4+0x40}
      - {series: 'settle_node_committed{job="settle",instance="b",node="b",resource="cpu"}', values: 2+0x4 3.5+0x35}
      - {series: 'settle_node_usable{job="settle",instance="a",node="a",resource="cpu"}', values: 4+0x40}
      - {series: 'settle_node_usable{job="settle",instance="b",node="b",resource="cpu"}', values: 4+0x40}
    alert_rule_test:
      - {alertname: SettleClusterFull, eval_time: 34m}
      - alertname: SettleClusterFull
        eval_time: 36m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, resource: cpu}
            exp_annotations: {summary: "Over 90% of the usable cpu is committed, so a failed node may not be replaced."}

  - interval: 1m
    input_series:
      - {series: 'settle_engine{job="settle",instance="a",state="silent"}', values: 1+0x9}
      - {series: 'settle_engine{job="settle",instance="b",state="missing"}', values: 1+0x9}
      - {series: 'settle_coordinator{job="settle",instance="b",engine="flink"}', values: 1+0x9}
    alert_rule_test:
      - {alertname: SettleEngineGone, eval_time: 4m}
      - alertname: SettleEngineGone
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, instance: a, state: silent}
            exp_annotations: {summary: "The engine beside a is silent, so that node takes no new work."}

  - interval: 1m
    input_series:
      - {series: 'settle_link_rate_bytes{job="settle",instance="a",kind="uplink",from="plant"}', values: 80+0x4 95+0x35}
      - {series: 'settle_link_capacity_bytes{job="settle",instance="a",kind="uplink",from="plant"}', values: 100+0x40}
    alert_rule_test:
      - {alertname: SettleLinkFull, eval_time: 34m}
      - alertname: SettleLinkFull
        eval_time: 36m
        exp_alerts:
          - exp_labels: {job: settle, severity: info, kind: uplink, from: plant}
            exp_annotations: {summary: "The uplink limit is over 90% full, so it has little room for growth or repairs."}

  - interval: 1m
    input_series:
      - {series: 'settle_link_rate_bytes{job="settle",instance="a",kind="downlink",to="plant"}', values: 100 100 120+0x8}
      - {series: 'settle_link_capacity_bytes{job="settle",instance="a",kind="downlink",to="plant"}', values: 100+0x10}
    alert_rule_test:
      - {alertname: SettleLinkOverloaded, eval_time: 6m}
      - alertname: SettleLinkOverloaded
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: settle, severity: critical, kind: downlink, to: plant}
            exp_annotations: {summary: "Queries send more than the downlink limit allows, and no move has cured that."}

  - interval: 1m
    input_series:
      - {series: 'settle_endpoint_unreachable{job="settle",instance="a",endpoint="kafka"}', values: 1+0x15}
      - {series: 'settle_endpoint_unreachable{job="settle",instance="b",endpoint="kafka"}', values: 1+0x15}
    alert_rule_test:
      - {alertname: SettleEndpointUnreachable, eval_time: 9m}
      - alertname: SettleEndpointUnreachable
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, endpoint: kafka}
            exp_annotations: {summary: "Agents cannot connect to endpoint kafka. `settle endpoint list` names them."}

  - interval: 1m
    input_series:
      - {series: 'settle_store_errors_total{job="settle",instance="a"}', values: 0 0 0 1+0x5}
    alert_rule_test:
      - {alertname: SettleStoreFailing, eval_time: 2m}
      - alertname: SettleStoreFailing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: settle, severity: critical, instance: a}
            exp_annotations: {summary: "a cannot write its store. Check its disk."}

  - interval: 1m
    input_series:
      - {series: 'settle_warnings{job="settle",instance="a"}', values: 0 1+0x20}
    alert_rule_test:
      - {alertname: SettleAgentWarns, eval_time: 15m}
      - alertname: SettleAgentWarns
        eval_time: 17m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning, instance: a}
            exp_annotations: {summary: "a needs a person. `settle status` there says why."}

  - interval: 1m
    input_series:
      - {series: 'settle_moves_total{job="settle",instance="a",cause="gain"}', values: 0+1x40}
      - {series: 'settle_queries{job="settle",instance="a",state="placed"}', values: 2+0x40}
    alert_rule_test:
      - {alertname: SettleMovingOften, eval_time: 15m}
      - alertname: SettleMovingOften
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: settle, severity: warning}
            exp_annotations: {summary: "Queries move over six times an hour each. See `settle history`; raise min_gain or cool_down."}

  - interval: 1m
    input_series:
      - {series: 'settle_coordinate_error{job="settle",instance="a"}', values: 0.7+0x70}
      - {series: 'settle_members{job="settle",instance="a",state="alive"}', values: 3+0x70}
      - {series: 'settle_coordinate_error{job="settle",instance="b"}', values: 0.7+0x70}
      - {series: 'settle_members{job="settle",instance="b",state="alive"}', values: 2+0x70}
    alert_rule_test:
      - {alertname: SettleCoordinateUnsettled, eval_time: 59m}
      - alertname: SettleCoordinateUnsettled
        eval_time: 61m
        exp_alerts:
          - exp_labels: {job: settle, severity: info, instance: a}
            exp_annotations: {summary: "The RTTs of a fit no coordinate, so regions may miss it."}
