# The image of the Dockerfile's `project` target, built from a Lake project that requires Mathlib.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: lean
    behavior: merge
    literals: [BESTFIRST_HEADER=import Mathlib]
patches:
  - target: {labelSelector: runs=lean}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: bestfirst-project}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 12Gi}
      - {op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 24Gi}
