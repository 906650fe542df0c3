# Scraping by a Prometheus whose namespace has the label fathom/monitoring=true.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [network.yaml]
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/name=fathom}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          metadata:
            annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7419"}
