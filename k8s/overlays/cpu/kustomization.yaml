# The built-in policy on core Lean, with its own Postgres.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bestfirst
resources: [../../base]
components:
  - ../../components/postgres
  - ../../patches
images:  # add `newName` for your registry
  - {name: bestfirst, newTag: 0.1.0}
  - {name: bestfirst-lean, newTag: 0.1.0}
