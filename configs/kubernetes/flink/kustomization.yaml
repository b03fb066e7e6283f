# The agents, and a Flink session cluster with one TaskManager beside each.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: settle
resources: [../base, jobmanager.yaml, taskmanagers.yaml, adapter.yaml]
configMapGenerator:
  - {name: flink, files: [FLINK_PROPERTIES=flink.yaml]}
patches:
  - path: agents.yaml
# A node's capacity is its TaskManager's, so that size is stated once.
replacements:
  - source: {kind: DaemonSet, name: flink-taskmanager, fieldPath: "spec.template.spec.containers.[name=taskmanager].resources.limits.cpu"}
    targets:
      - select: {kind: DaemonSet, name: settle}
        fieldPaths: ["spec.template.spec.containers.[name=agent].env.[name=ENGINE_CPU].value"]
  - source: {kind: DaemonSet, name: flink-taskmanager, fieldPath: "spec.template.spec.containers.[name=taskmanager].resources.limits.memory"}
    targets:
      - select: {kind: DaemonSet, name: settle}
        fieldPaths: ["spec.template.spec.containers.[name=agent].env.[name=ENGINE_MEMORY].value"]
