# What all pods have in common. An overlay lists this last, so that it reaches its components too.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: restricted.yaml
    target: {kind: Deployment|StatefulSet|Job}
  - path: probes.yaml
    target: {labelSelector: program=bestfirst}
