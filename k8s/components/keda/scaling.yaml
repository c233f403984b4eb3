# By rows, since the Redis queue is empty while jobs run. A target is the jobs that one pod serves.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: database}
spec:
  secretTargetRef: [{parameter: connection, name: bestfirst, key: BESTFIRST_DATABASE_URL}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: search}
spec:
  scaleTargetRef: {name: search}
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: postgresql
      authenticationRef: {name: database}
      metadata:
        query: SELECT count(*) FROM jobs WHERE status IN ('queued', 'running')
        targetQueryValue: "2"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: verifier}
spec:
  scaleTargetRef: {name: verifier}
  minReplicaCount: 1
  maxReplicaCount: 40
  triggers:
    - type: postgresql
      authenticationRef: {name: database}
      metadata:
        query: SELECT count(*) FROM jobs WHERE status IN ('queued', 'running')
        targetQueryValue: "1"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: checker}
spec:
  scaleTargetRef: {name: checker}
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: postgresql
      authenticationRef: {name: database}
      metadata:
        query: SELECT count(*) FROM jobs WHERE status IN ('queued', 'running')
        targetQueryValue: "4"
