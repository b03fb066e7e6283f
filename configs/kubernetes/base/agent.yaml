# yaml-language-server: $schema=../../schema/agent.schema.json
#
# What all agents share. Add cost spaces, sites and links here.
bind: 0.0.0.0:7951
http: 0.0.0.0:7950
join: [settle-gossip:7951]
key_file: /etc/settle/secret/gossip.key
access_file: /etc/settle/secret/access
grace: 2m   # a new pod may have to pull its image
log_format: json
