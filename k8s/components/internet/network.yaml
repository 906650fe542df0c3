# Private and link-local ranges stay closed, and with them other pods and a cloud's metadata service.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-https
spec:
  podSelector: {matchExpressions: [{key: app.kubernetes.io/component, operator: In, values: [catalog, retrieval, indexer, agent, gateway]}]}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]}
      ports: [{port: 443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-ssh
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: indexer}}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]}
      ports: [{port: 22}]
