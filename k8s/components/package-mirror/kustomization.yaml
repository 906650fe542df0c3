# Lets repositories' setup commands reach a package mirror. Their tests still get no socket.
# Merge your own addresses into fathom-mirror, and patch the policy's.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [network.yaml]
configMapGenerator:
  - name: fathom-mirror
    literals:
      - FATHOM_RUNNER_SETUP_NETWORK=true
      - FATHOM_RUNNER_SETUP_ENV=GOPROXY,PIP_INDEX_URL,NPM_CONFIG_REGISTRY
      - GOPROXY=https://mirror.example.com/go
      - PIP_INDEX_URL=https://mirror.example.com/pypi/simple
      - NPM_CONFIG_REGISTRY=https://mirror.example.com/npm
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/component=runner}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/envFrom/-, value: {configMapRef: {name: fathom-mirror}}}
