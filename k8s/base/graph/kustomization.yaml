apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../role]
nameSuffix: -graph
labels:
  - pairs: {app.kubernetes.io/component: graph}
    includeSelectors: true
patches:
  - path: deployment.yaml
