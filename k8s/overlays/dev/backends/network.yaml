apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-to-postgres
spec:
  podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [catalog, agent, migrate]}]}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: postgres}}
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: postgres}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [catalog, agent, migrate]}]}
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
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: s3}}
      ports: [{port: 8333}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: s3
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: s3}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [catalog, retrieval]}]}
      ports: [{port: 8333}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-to-milvus
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: retrieval}}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: milvus}}
      ports: [{port: 19530}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: milvus
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: milvus}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: retrieval}}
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
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: neo4j}}
      ports: [{port: 7687}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: neo4j
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: neo4j}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/component: graph}}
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
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/component: temporal}}
      ports: [{port: 7233}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: temporal
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: temporal}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [indexer, agent]}]}
      ports: [{port: 7233}]
