apiVersion: apps/v1
kind: DaemonSet
metadata: {name: settle}
spec:
  template:
    spec:
      containers:
        - name: agent
          env:
            - {name: ENGINE_CPU, value: replaced}
            - {name: ENGINE_MEMORY, value: replaced}
            - {name: SETTLE_CAPACITY, value: "cpu=$(ENGINE_CPU),memory=$(ENGINE_MEMORY)"}
            # Kubernetes reserves that for the TaskManager, so the host's load does not count.
            - {name: SETTLE_LOAD_SOURCE, value: reported}
            # Nothing here would run a query that is not Flink's.
            - {name: SETTLE_ENGINE, value: required}
