apiVersion: v1
kind: Namespace
metadata:
  name: bestfirst
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
