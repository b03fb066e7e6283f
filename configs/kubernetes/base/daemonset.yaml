apiVersion: apps/v1
kind: DaemonSet
metadata: {name: settle}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: settle}
  updateStrategy:
    # Two pods on a node would have one name and one store.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: settle}
    spec:
      serviceAccountName: settle
      # They would add variables named SETTLE_*, from which the agent takes its settings.
      enableServiceLinks: false
      securityContext:
        runAsUser: 7950
        runAsGroup: 7950
        fsGroup: 7950
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The kubelet makes a host's folder for root, whatever fsGroup says.
        - name: own-store
          image: settle
          imagePullPolicy: IfNotPresent
          command: [chown, "7950:7950", /var/lib/settle]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/settle}
      containers:
        - name: agent
          image: settle
          imagePullPolicy: IfNotPresent
          command: [agent-on-node, --config, /etc/settle/config/agent.yaml]
          env:
            - {name: SETTLE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: SETTLE_ADVERTISE, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: SETTLE_DATA_DIR, value: /var/lib/settle}
          ports:
            - {name: api, containerPort: 7950}
            - {name: gossip-tcp, containerPort: 7951, protocol: TCP}
            - {name: gossip-udp, containerPort: 7951, protocol: UDP}
          startupProbe:
            httpGet: {path: /healthz, port: api}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: api}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: api}
            periodSeconds: 5
            timeoutSeconds: 5   # it waits up to 3 s for an agent that is about to be ready
          # These are the agent's own needs, not the node's capacity. There is no limit on
          # CPU, since an agent that is throttled during a solve would look dead.
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/settle}
            - {name: config, mountPath: /etc/settle/config, readOnly: true}
            - {name: secret, mountPath: /etc/settle/secret, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: store, hostPath: {path: /var/lib/settle, type: DirectoryOrCreate}}
        - {name: config, configMap: {name: settle}}
        - {name: secret, secret: {secretName: settle, defaultMode: 0440}}
        - {name: tmp, emptyDir: {}}
