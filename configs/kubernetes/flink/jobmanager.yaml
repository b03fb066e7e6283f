apiVersion: v1
kind: Service
metadata: {name: flink-jobmanager}
spec:
  selector: {app.kubernetes.io/name: flink-jobmanager}
  ports:
    - {name: rpc, port: 6123}
    - {name: blob, port: 6124}
    - {name: rest, port: 8081}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: flink-jobmanager}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: flink-jobmanager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: flink-jobmanager}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsUser: 9999, runAsGroup: 9999}
      containers:
        - name: jobmanager
          image: flink:2.3.0-java17
          args: [jobmanager]
          envFrom: [{configMapRef: {name: flink}}]
          readinessProbe: {tcpSocket: {port: 8081}}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 2Gi}
