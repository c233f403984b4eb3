# Needs KEDA in the cluster, and a database that it can reach.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaling.yaml]
patches:
  - target: {kind: Deployment, name: search|verifier|checker}
    patch: |
      - {op: remove, path: /spec/replicas}
