# Every role, with no backend. An overlay replaces fathom-settings, and opens the way to the backends that it names.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, network.yaml, migrate.yaml, catalog, graph, retrieval, indexer, runner, agent, gateway]
configMapGenerator:
  - name: fathom-settings
    files: [settings.yaml]
  - name: fathom-addresses
    literals:
      - FATHOM_CATALOG_ADDRESS=fathom-catalog:7411
      - FATHOM_GRAPH_ADDRESS=fathom-graph:7411
      - FATHOM_RETRIEVAL_ADDRESS=fathom-retrieval:7411
      - FATHOM_INDEXER_ADDRESS=fathom-indexer:7411
      - FATHOM_RUNNER_ADDRESS=fathom-runner:7411
      - FATHOM_AGENT_ADDRESS=fathom-agent:7411
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/component != runner}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
              - name: fathom
                env:
                  - {name: FATHOM_CONFIG, value: /etc/fathom/settings.yaml}
                  - {name: TMPDIR, value: /tmp}
                volumeMounts:
                  - {name: settings, mountPath: /etc/fathom, readOnly: true}
                  - {name: tmp, mountPath: /tmp}
            volumes:
              - name: settings
                configMap: {name: fathom-settings}
              - name: tmp
                emptyDir: {sizeLimit: 2Gi}
