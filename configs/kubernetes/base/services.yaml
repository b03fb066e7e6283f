# Its name resolves to every agent, ready or not: an agent is ready only once it has joined.
apiVersion: v1
kind: Service
metadata: {name: settle-gossip}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: settle}
  ports:
    - {name: gossip-tcp, port: 7951, protocol: TCP}
    - {name: gossip-udp, port: 7951, protocol: UDP}
---
# Any agent that is ready, for people and coordinators.
apiVersion: v1
kind: Service
metadata: {name: settle}
spec:
  # The index of a blocking read belongs to one agent.
  sessionAffinity: ClientIP
  selector: {app.kubernetes.io/name: settle}
  ports:
    - {name: api, port: 7950}
---
# The agent on the caller's own node, for an engine that reads that node's assignments.
# One that is cut off is not ready, and still knows what its node should run.
apiVersion: v1
kind: Service
metadata: {name: settle-local}
spec:
  internalTrafficPolicy: Local
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: settle}
  ports:
    - {name: api, port: 7950}
