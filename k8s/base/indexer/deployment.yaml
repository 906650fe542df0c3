apiVersion: apps/v1
kind: Deployment
metadata:
  name: fathom
spec:
  template:
    spec:
      containers:
        - name: fathom
          args: [serve, --role=indexer, "--listen=:7411", "--admin=:7419"]
          envFrom:
            - configMapRef: {name: fathom-addresses}
            - configMapRef: {name: fathom-trusted-keys}
            - secretRef: {name: fathom-service-key}
            - secretRef: {name: fathom-temporal, optional: true}
            - secretRef: {name: fathom-sources, optional: true}
          env:
            # The rest of the limit is for git and the parsers, which are processes of their own.
            - {name: GOMEMLIMIT, value: 2GiB}
          resources:
            requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 40Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: source-keys, mountPath: /etc/fathom-sources, readOnly: true}
      volumes:
        - name: data
          emptyDir: {sizeLimit: 40Gi}
        - name: source-keys
          secret: {secretName: fathom-source-keys, optional: true, defaultMode: 0440}
