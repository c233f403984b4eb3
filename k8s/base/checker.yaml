apiVersion: apps/v1
kind: Deployment
metadata:
  name: checker
  labels: {program: bestfirst, runs: lean}
spec:
  replicas: 2
  selector: {matchLabels: {app: checker}}
  template:
    metadata: {labels: {app: checker}}
    spec:
      containers:
        - name: main
          image: bestfirst-lean
          args: [serve, checker]
          envFrom: [{configMapRef: {name: lean}}]
          env:
            - name: BESTFIRST_SERVICE_TOKEN_SHA256
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_SERVICE_TOKEN_SHA256}}
            - name: BESTFIRST_WORKERS
              valueFrom: {resourceFieldRef: {resource: requests.cpu}}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 8Gi}
---
apiVersion: v1
kind: Service
metadata: {name: checker}
spec:
  clusterIP: None
  selector: {app: checker}
  ports: [{name: http, port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: checker}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: checker}}
