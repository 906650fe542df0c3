apiVersion: apps/v1
kind: Deployment
metadata:
  name: fathom
spec:
  template:
    spec:
      containers:
        - name: fathom
          args: [serve, --role=graph, "--listen=:7411", "--admin=:7419"]
          envFrom:
            - configMapRef: {name: fathom-addresses}
            - configMapRef: {name: fathom-trusted-keys}
            - secretRef: {name: fathom-service-key}
            - secretRef: {name: fathom-neo4j}
          env:
            - {name: GOMEMLIMIT, value: 2400MiB}
          resources:
            requests: {cpu: 500m, memory: 3Gi}
            limits: {memory: 3Gi}
