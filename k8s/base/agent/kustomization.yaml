apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../role]
nameSuffix: -agent
labels:
  - pairs: {app.kubernetes.io/component: agent}
    includeSelectors: true
patches:
  - path: deployment.yaml
