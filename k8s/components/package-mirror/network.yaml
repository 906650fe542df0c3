apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-mirror
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: runner}}
  policyTypes: [Egress]
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
      ports: [{port: 443}]
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
