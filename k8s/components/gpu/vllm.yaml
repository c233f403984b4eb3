apiVersion: apps/v1
kind: Deployment
metadata: {name: vllm}
spec:
  strategy: {type: Recreate}  # a rolling update would need a spare GPU
  selector: {matchLabels: {app: vllm}}
  template:
    metadata: {labels: {app: vllm}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: main
          image: vllm/vllm-openai:v0.35.0
          args: [ByteDance-Seed/BFS-Prover-V2-7B, --port, "8000"]
          env:
            - {name: HOME, value: /tmp}
            - {name: USER, value: vllm}  # the image has no account for our user id
            - {name: VLLM_NO_USAGE_STATS, value: "1"}
          ports: [{name: http, containerPort: 8000}]
          startupProbe: {httpGet: {path: /health, port: http}, failureThreshold: 180}
          readinessProbe: {httpGet: {path: /health, port: http}}
          livenessProbe: {httpGet: {path: /health, port: http}, failureThreshold: 6}
          resources:
            requests: {cpu: "4", memory: 24Gi, ephemeral-storage: 40Gi}
            limits: {memory: 48Gi, nvidia.com/gpu: 1}
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 4Gi}}]
---
apiVersion: v1
kind: Service
metadata: {name: vllm}
spec:
  selector: {app: vllm}
  ports: [{name: http, port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: vllm}
spec:
  podSelector: {matchExpressions: [{key: app, operator: In, values: [vllm]}]}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [tactic, trainer]}]}}]
      ports: [{port: 8000}]
