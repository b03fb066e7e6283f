# It holds the jobs that were submitted, with their jars.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: flink-adapter}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: flink-adapter}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: flink-adapter}
  template:
    metadata:
      labels: {app.kubernetes.io/name: flink-adapter}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsUser: 9999, runAsGroup: 9999, fsGroup: 9999}
      containers:
        - name: adapter
          image: settle-flink
          imagePullPolicy: IfNotPresent
          command:
            - sh
            - -c
            - |
              export FLINK_PROPERTIES="$FLINK_PROPERTIES
              settle.state-dir: /state"
              exec /docker-entrypoint.sh flink run /opt/flink/lib/settle-flink.jar
          envFrom: [{configMapRef: {name: flink}}]
          env:
            - {name: SETTLE_ADDR, value: "settle:7950"}
            - {name: SETTLE_TOKEN, valueFrom: {secretKeyRef: {name: settle-flink, key: token}}}
          resources:
            requests: {cpu: 100m, memory: 1Gi}
          volumeMounts:
            - {name: state, mountPath: /state}
      volumes:
        - {name: state, persistentVolumeClaim: {claimName: flink-adapter}}
