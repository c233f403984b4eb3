apiVersion: apps/v1
kind: Deployment
metadata:
  name: tactic
  labels: {program: bestfirst}
spec:
  replicas: 2
  selector: {matchLabels: {app: tactic}}
  template:
    metadata: {labels: {app: tactic}}
    spec:
      containers:
        - name: main
          image: bestfirst
          args: [serve, tactic]
          envFrom: [{configMapRef: {name: tactic}}]
          env:
            - name: BESTFIRST_SERVICE_TOKEN_SHA256
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_SERVICE_TOKEN_SHA256}}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata: {name: tactic}
spec:
  clusterIP: None
  selector: {app: tactic}
  ports: [{name: http, port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: tactic}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: tactic}}
