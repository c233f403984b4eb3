# BFS-Prover-V2-7B on vLLM, behind the tactic service.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [vllm.yaml]
configMapGenerator:
  - name: tactic
    behavior: merge
    literals: ["BESTFIRST_MODEL_URL=http://vllm:8000"]
