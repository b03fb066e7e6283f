# One agent on each node. docs/kubernetes.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: settle
resources: [account.yaml, services.yaml, daemonset.yaml]
configMapGenerator:
  # The name gets a hash of the content, so a change restarts the agents one by one.
  - {name: settle, files: [agent.yaml]}
