apiVersion: apps/v1
kind: Deployment
metadata:
  name: fathom
spec:
  template:
    spec:
      containers:
        - name: fathom
          args: [serve, --role=agent, "--listen=:7411", "--admin=:7419"]
          envFrom:
            - configMapRef: {name: fathom-addresses}
            - configMapRef: {name: fathom-trusted-keys}
            - secretRef: {name: fathom-service-key}
            - secretRef: {name: fathom-postgres}
            - secretRef: {name: fathom-temporal, optional: true}
            - secretRef: {name: fathom-model, optional: true}
            - secretRef: {name: fathom-trackers, optional: true}
          env:
            - {name: GOMEMLIMIT, value: 1500MiB}
          resources:
            requests: {cpu: 500m, memory: 2Gi, ephemeral-storage: 8Gi}
            limits: {memory: 2Gi}
      volumes:
        - name: data
          emptyDir: {sizeLimit: 8Gi}
