apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  labels: {program: bestfirst}
spec:
  replicas: 2
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers:
        - name: main
          image: bestfirst
          args: [serve, search]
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
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: search}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: search}}
