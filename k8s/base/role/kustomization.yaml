# What every role has. A role's folder adds its name, arguments, secrets and resources.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, service.yaml, account.yaml, scaling.yaml]
labels:
  - pairs: {app.kubernetes.io/name: fathom}
    includeSelectors: true
