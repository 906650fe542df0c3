apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: fathom-grpc
spec:
  tls:
    - {hosts: [fathom-grpc.example.com], secretName: fathom-ingress-tls}
  rules:
    - host: fathom-grpc.example.com
      http:
        paths:
          - {path: /fathom.catalog.v1.CatalogService, pathType: Prefix, backend: {service: {name: fathom-catalog, port: {name: grpc}}}}
          - {path: /fathom.catalog.v1.AccessService, pathType: Prefix, backend: {service: {name: fathom-catalog, port: {name: grpc}}}}
          - {path: /fathom.graph.v1.GraphService, pathType: Prefix, backend: {service: {name: fathom-graph, port: {name: grpc}}}}
          - {path: /fathom.retrieval.v1.RetrievalService, pathType: Prefix, backend: {service: {name: fathom-retrieval, port: {name: grpc}}}}
          - {path: /fathom.indexer.v1.IndexerService, pathType: Prefix, backend: {service: {name: fathom-indexer, port: {name: grpc}}}}
          - {path: /fathom.indexer.v1.FleetService, pathType: Prefix, backend: {service: {name: fathom-indexer, port: {name: grpc}}}}
          - {path: /fathom.agent.v1.AgentService, pathType: Prefix, backend: {service: {name: fathom-agent, port: {name: grpc}}}}
          - {path: /fathom.agent.v1.AssistantService, pathType: Prefix, backend: {service: {name: fathom-agent, port: {name: grpc}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-grpc-ingress
spec:
  podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [catalog, graph, retrieval, indexer, agent]}]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {fathom/ingress: "true"}}
      ports: [{port: 7411}]
