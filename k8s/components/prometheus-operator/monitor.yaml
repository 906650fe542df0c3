apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: fathom
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: fathom}
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - port: admin
      interval: 30s
