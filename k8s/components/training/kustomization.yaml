# The trainer service. It goes with the gpu component, whose vLLM loads its adapters.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [trainer.yaml]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: tactic}
      spec:
        template:
          spec:
            containers:
              - name: main
                env:
                  - {name: BESTFIRST_FOLLOW_RUN, value: bfs-prover-v2-7b}
                  - name: BESTFIRST_DATABASE_URL
                    valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_DATABASE_URL}}
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: vllm}
      spec:
        template:
          spec:
            containers:
              - name: main
                args: [ByteDance-Seed/BFS-Prover-V2-7B, --port, "8000", --enable-lora]
                env: [{name: VLLM_ALLOW_RUNTIME_LORA_UPDATING, value: "1"}]
                volumeMounts: [{name: training, mountPath: /srv/data, readOnly: true}]
            volumes: [{name: training, persistentVolumeClaim: {claimName: training}}]
