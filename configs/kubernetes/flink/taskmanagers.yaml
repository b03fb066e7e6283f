apiVersion: apps/v1
kind: DaemonSet
metadata: {name: flink-taskmanager}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: flink-taskmanager}
  # A TaskManager that stops restarts its jobs, so drain its node first and then delete the pod.
  updateStrategy: {type: OnDelete}
  template:
    metadata:
      labels: {app.kubernetes.io/name: flink-taskmanager}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsUser: 9999, runAsGroup: 9999}
      initContainers:
        # These settings tie the TaskManager to its node.
        - name: name-node
          image: settle
          imagePullPolicy: IfNotPresent
          command: [sh, -c, 'settle flink-config "$NODE_NAME" > /node/flink.yaml']
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          volumeMounts:
            - {name: node, mountPath: /node}
      containers:
        - name: taskmanager
          image: flink:2.3.0-java17
          command:
            - sh
            - -c
            - FLINK_PROPERTIES="$FLINK_PROPERTIES`cat /node/flink.yaml`" exec /docker-entrypoint.sh taskmanager -Dtaskmanager.host="$POD_IP"
          envFrom: [{configMapRef: {name: flink}}]
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          # With limits alone, all of this is reserved. It becomes the node's capacity in settle.
          resources:
            limits: {cpu: 4000m, memory: 8Gi}
          volumeMounts:
            - {name: node, mountPath: /node, readOnly: true}
      volumes:
        - {name: node, emptyDir: {}}
