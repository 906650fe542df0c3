# For k8s/components/alerts. It is here because kustomize reads no file outside a kustomization's folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
generatorOptions:
  disableNameSuffixHash: true
configMapGenerator:
  - name: fathom-alerts
    files: [alerts.yaml]
  - name: fathom-dashboards
    files: [dashboards/overview.json, dashboards/indexing.json, dashboards/runs.json]
    options:
      labels: {grafana_dashboard: "1"}
