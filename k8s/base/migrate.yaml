apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 10
  ttlSecondsAfterFinished: 60  # a Job cannot be changed, so the next upgrade needs it gone
  template:
    metadata: {labels: {app: migrate}}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          image: bestfirst
          args: [migrate]
          env:
            - name: BESTFIRST_DATABASE_URL
              valueFrom: {secretKeyRef: {name: bestfirst, key: BESTFIRST_DATABASE_URL}}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
