apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - api.yaml
  - search.yaml
  - tactic.yaml
  - planner.yaml
  - verifier.yaml
  - checker.yaml
  - migrate.yaml
  - redis.yaml
  - network.yaml
configMapGenerator:
  - name: callers
    literals:
      - BESTFIRST_VERIFIER_SERVICE=http://verifier:8000
      - BESTFIRST_CHECKER_SERVICE=http://checker:8000
      - BESTFIRST_TACTIC_SERVICE=http://tactic:8000
      - BESTFIRST_PLANNER_SERVICE=http://planner:8000
      - BESTFIRST_WORKERS=4
      - BESTFIRST_MAX_RUNNING_JOBS=2
      - BESTFIRST_KEEP_EVENT_DAYS=7
  - name: lean
    literals:
      - BESTFIRST_SANDBOX=container
  - name: tactic
