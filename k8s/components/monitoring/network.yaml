# The admin port asks for no credentials, and has pprof too.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-monitoring
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: fathom}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {fathom/monitoring: "true"}}
      ports: [{port: 7419}]
