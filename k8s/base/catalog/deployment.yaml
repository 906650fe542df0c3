apiVersion: apps/v1
kind: Deployment
metadata:
  name: fathom
spec:
  template:
    spec:
      containers:
        - name: fathom
          args: [serve, --role=catalog, "--listen=:7411", "--admin=:7419"]
          envFrom:
            - configMapRef: {name: fathom-addresses}
            - configMapRef: {name: fathom-trusted-keys}
            - secretRef: {name: fathom-postgres}
            - secretRef: {name: fathom-s3, optional: true}
          env:
            - {name: GOMEMLIMIT, value: 1500MiB}
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 2Gi}
