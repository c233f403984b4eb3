apiVersion: apps/v1
kind: Deployment
metadata:
  name: trainer
  labels: {program: bestfirst}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: trainer}}
  template:
    metadata: {labels: {app: trainer}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: main
          image: bestfirst-trainer
          args: [serve, trainer]
          envFrom: [{configMapRef: {name: callers}}]
          env:
            - name: BESTFIRST_DATABASE_URL
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_DATABASE_URL}}
            - name: BESTFIRST_REDIS_URL
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_REDIS_URL}}
            - name: BESTFIRST_SERVICE_TOKEN
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_SERVICE_TOKEN}}
          resources:
            requests: {cpu: "4", memory: 32Gi}
            limits: {memory: 64Gi, nvidia.com/gpu: 1}
          volumeMounts:
            - {name: training, mountPath: /srv/data}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: training, persistentVolumeClaim: {claimName: training}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 4Gi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: training}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 200Gi}}
