apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../role]
nameSuffix: -catalog
labels:
  - pairs: {app.kubernetes.io/component: catalog}
    includeSelectors: true
patches:
  - path: deployment.yaml
