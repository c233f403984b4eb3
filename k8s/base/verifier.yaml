apiVersion: apps/v1
kind: Deployment
metadata:
  name: verifier
  labels: {program: bestfirst, runs: lean}
spec:
  replicas: 2
  selector: {matchLabels: {app: verifier}}
  template:
    metadata: {labels: {app: verifier}}
    spec:
      containers:
        - name: main
          image: bestfirst-lean
          args: [serve, verifier]
          envFrom: [{configMapRef: {name: lean}}]
          env:
            - name: BESTFIRST_SERVICE_TOKEN_SHA256
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_SERVICE_TOKEN_SHA256}}
            - name: BESTFIRST_WORKERS
              valueFrom: {resourceFieldRef: {resource: requests.cpu}}
          resources:
            requests: {cpu: "4", memory: 4Gi}
            limits: {memory: 16Gi}
---
# Headless, so that callers see each pod and keep a file on the one that has it open.
apiVersion: v1
kind: Service
metadata: {name: verifier}
spec:
  clusterIP: None
  selector: {app: verifier}
  ports: [{name: http, port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: verifier}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: verifier}}
