# The alert rules and the dashboards, as the ConfigMaps fathom-alerts and fathom-dashboards.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [../../../deploy/observability]
