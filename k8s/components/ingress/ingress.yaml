apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: fathom
spec:
  tls:
    - {hosts: [fathom.example.com], secretName: fathom-ingress-tls}
  rules:
    - host: fathom.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: fathom-gateway, port: {name: http}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fathom-ingress
spec:
  podSelector: {matchLabels: {app.kubernetes.io/component: gateway}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {fathom/ingress: "true"}}
      ports: [{port: 7410}]
