# Fathom and its own backends, for a cluster on one machine.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fathom
resources: [../../base, backends]
components: [../../components/internet]
images:
  - {name: fathom, newTag: dev}
  - {name: fathom-runner, newTag: dev}
configMapGenerator:
  - name: fathom-settings
    behavior: replace
    files: [settings.yaml]
patches:
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
      - {op: replace, path: /spec/maxReplicas, value: 2}
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests, value: {cpu: 150m, memory: 256Mi}}
