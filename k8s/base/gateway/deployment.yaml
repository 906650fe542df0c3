apiVersion: apps/v1
kind: Deployment
metadata:
  name: fathom
spec:
  template:
    spec:
      containers:
        - name: fathom
          args: [serve, --role=gateway, "--http=:7410", "--admin=:7419"]
          envFrom:
            - configMapRef: {name: fathom-addresses}
            - secretRef: {name: fathom-session-keys}
            - secretRef: {name: fathom-oidc, optional: true}
          env:
            - {name: GOMEMLIMIT, value: 800MiB}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
