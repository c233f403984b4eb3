# BFS-Prover on Mathlib, scaled by KEDA, with a Postgres that you run.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bestfirst
resources: [../../base]
components:
  - ../../components/gpu
  - ../../components/mathlib
  - ../../components/keda
  - ../../components/training
  - ../../patches
images:  # add `newName` for your registry
  - {name: bestfirst, newTag: 0.1.0}
  - {name: bestfirst-project, newTag: 0.1.0}
  - {name: bestfirst-trainer, newTag: 0.1.0}
