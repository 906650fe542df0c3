# Put each backend's own addresses in place of 192.0.2.0/24, which is reserved for examples and leads nowhere.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-to-postgres
spec:
  podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [catalog, agent, migrate]}]}
  policyTypes: [Egress]
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-to-s3
spec:
  podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [catalog, retrieval]}]}
  policyTypes: [Egress]
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
      ports: [{port: 443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-to-milvus
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: retrieval}}
  policyTypes: [Egress]
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
      ports: [{port: 19530}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-to-neo4j
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: graph}}
  policyTypes: [Egress]
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
      ports: [{port: 7687}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-to-temporal
spec:
  podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [indexer, agent]}]}
  policyTypes: [Egress]
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
      ports: [{port: 7233}]
