# It holds only what can be made again, so it has no volume.
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: redis}}
  template:
    metadata: {labels: {app: redis}}
    spec:
      containers:
        - name: main
          image: redis:8.2.1-bookworm
          args: [--save, "", --requirepass, $(REDIS_PASSWORD), --maxmemory, 768mb, --maxmemory-policy, volatile-lru]
          env:
            - name: REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: bestfirst, key: REDIS_PASSWORD}}
          ports: [{containerPort: 6379}]
          readinessProbe: {tcpSocket: {port: 6379}}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata: {name: redis}
spec:
  selector: {app: redis}
  ports: [{name: redis, port: 6379}]
