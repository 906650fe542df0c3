apiVersion: apps/v1
kind: Deployment
metadata:
  name: fathom
spec:
  template:
    spec:
      containers:
        - name: fathom
          args: [serve, --role=retrieval, "--listen=:7411", "--admin=:7419"]
          envFrom:
            - configMapRef: {name: fathom-addresses}
            - configMapRef: {name: fathom-trusted-keys}
            - secretRef: {name: fathom-service-key}
            - secretRef: {name: fathom-s3, optional: true}
            - secretRef: {name: fathom-milvus, optional: true}
            - secretRef: {name: fathom-embeddings, optional: true}
          env:
            # The rest of the limit is for the mapped index files.
            - {name: GOMEMLIMIT, value: 2GiB}
            - {name: FATHOM_RETRIEVAL_CACHE_MB, value: "16384"}
            # A pod without its model is unready, and does not go looking for one.
            - {name: HF_HUB_OFFLINE, value: "1"}
          resources:
            requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 24Gi}
            limits: {memory: 4Gi}
      volumes:
        - name: data
          emptyDir: {sizeLimit: 24Gi}
