apiVersion: v1
kind: ServiceAccount
metadata: {name: settle}
---
# An agent reads its node's labels and size when it starts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: settle}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: settle}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: settle}
subjects:
  - {kind: ServiceAccount, name: settle}
