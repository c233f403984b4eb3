apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  labels: {program: bestfirst}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: main
          image: bestfirst
          args: [serve, api]
          envFrom: [{configMapRef: {name: callers}}]
          env:
            - name: BESTFIRST_DATABASE_URL
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_DATABASE_URL}}
            - name: BESTFIRST_REDIS_URL
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_REDIS_URL}}
            - name: BESTFIRST_SERVICE_TOKEN
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_SERVICE_TOKEN}}
            - name: BESTFIRST_API_KEYS
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_API_KEYS}}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec:
  selector: {app: api}
  ports: [{name: http, port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: api}}
