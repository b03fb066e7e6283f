# yaml-language-server: $schema=schema/agent.schema.json
#
# An agent's settings: settle agent --config agent.yaml
#
# Every key is optional. Those that are set here show their defaults; those in
# comments show examples. A flag outranks a SETTLE_* variable, and that this file.
# Paths are relative to this file.

# name: frankfurt               # default: the host's name
# site: eu-central-1            # for `sites` and `links`; default: the name
cluster_name: settle            # agents of another cluster are refused
# data_dir: /var/lib/settle     # default: ~/.local/state/settle/NAME

# Gossip, over UDP and TCP. Beyond loopback it needs a key.
bind: 127.0.0.1:7951
# advertise: 192.0.2.10:7951    # where peers reach it, behind NAT or on 0.0.0.0
# join: [paris.example:7951, dublin.example:7951]
# merge_cluster: "5d4061c0006f7c34"  # only to merge two clusters that have both held queries
# key_file: gossip.key          # from `settle keygen`; one a line, the first sends

# The API and the dashboard. Beyond loopback they need a token.
http: 127.0.0.1:7950
# token_file: api.token         # an administrator's
# access_file: access           # more of them, one NAME ROLE TOKEN a line
# tls_cert: api.crt
# tls_key: api.key
insecure: false                 # true waives both the key and the token

# What this node offers.
# capacity: {cpu: 8, memory: 32GiB, gpu: 1, net_out: 1Gbit/s}  # default: the host's CPU and memory
headroom: 0.15                  # the part of capacity that plans leave spare
price: 1                        # the cost of having the node in use
# labels: {area: eu, zone: a}
# engine_addr: nats://frankfurt.example:4222  # where other engines send events
engine: optional                # or `required`: no work without a confirming engine
load_source: host               # or `reported`: only what PUT /v1/load says

# The cost spaces, the network's limits and prices, and the calendar. The highest
# version wins across the cluster, so raise it with each change.
# version: 1
# objective: {traffic: 1, load: {cpu: 20}, jitter: 2}
# spaces:
#   bulk: {traffic: 0.1, load: {cpu: 5, memory: 5}}
# sites:
#   plant-7: {uplink: 20Mbit/s, downlink: 100Mbit/s}
#   eu-central-1: {egress: 0.09}  # the price of a GB that leaves
# links:
#   - {from: eu-central-1, to: eu-west-1, egress: 0.02, bandwidth: 1Gbit/s}
# calendar:                     # when each of the queries' periods holds
#   time_zone: Europe/Berlin
#   periods:
#     - {name: day, days: mon-fri, from: "08:00", to: "20:00"}
#     - {name: night}

# When work moves. Overload and failure wait for none of the first four.
min_gain: 0.1                   # an optional move must save this part of the cost,
gain_window: 30s                # for this long,
cool_down: 2m                   # this long after the query's last move,
max_moves: 4                    # with fewer than this many under way at its nodes
move_cost: 0.1                  # charged for each node that a share newly starts on
move_cost_per_gb: 1             # and for the state that it carries
prepare_timeout: 30s            # a move whose targets are not ready by then is undone
grace: 20s                      # how long the cluster waits after a clean stop

solver: auto                    # HiGHS where installed; or highs, builtin
solve_time: 1s
log_level: info                 # debug, info, warn, error
log_format: text                # or json
