# Beside the monitoring component, for a Prometheus that its operator runs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [monitor.yaml]
