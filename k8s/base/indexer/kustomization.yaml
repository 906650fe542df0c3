apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../role]
nameSuffix: -indexer
labels:
  - pairs: {app.kubernetes.io/component: indexer}
    includeSelectors: true
patches:
  - path: deployment.yaml
