apiVersion: apps/v1
kind: Deployment
metadata:
  name: planner
  labels: {program: bestfirst}
spec:
  replicas: 2
  selector: {matchLabels: {app: planner}}
  template:
    metadata: {labels: {app: planner}}
    spec:
      containers:
        - name: main
          image: bestfirst
          args: [serve, planner]
          env:
            - name: BESTFIRST_SERVICE_TOKEN_SHA256
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_SERVICE_TOKEN_SHA256}}
            - name: BESTFIRST_PLANNER_URL
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_PLANNER_URL, optional: true}}
            - name: BESTFIRST_PLANNER_MODEL
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_PLANNER_MODEL, optional: true}}
            - name: BESTFIRST_PLANNER_API_KEY
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_PLANNER_API_KEY, optional: true}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata: {name: planner}
spec:
  clusterIP: None
  selector: {app: planner}
  ports: [{name: http, port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: planner}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: planner}}
