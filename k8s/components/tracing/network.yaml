apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-tracing
spec:
  podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [catalog, graph, retrieval, indexer, agent, gateway]}]}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {fathom/monitoring: "true"}}
      ports: [{port: 4318}]
