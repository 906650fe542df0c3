# A second pool of runners, with another toolchain. List it in an overlay's resources, and in runner.pools of its settings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base/runner]
nameSuffix: -python
labels:
  - pairs: {fathom/pool: python}
    includeSelectors: true
images:
  - {name: fathom-runner, newName: fathom-runner-python}
