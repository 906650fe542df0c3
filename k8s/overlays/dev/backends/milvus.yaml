apiVersion: v1
kind: Service
metadata:
  name: milvus
spec:
  selector: {app.kubernetes.io/component: milvus}
  ports: [{port: 19530}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: milvus
spec:
  serviceName: milvus
  selector:
    matchLabels: {app.kubernetes.io/component: milvus}
  template:
    metadata:
      labels: {app.kubernetes.io/component: milvus}
    spec:
      # By release, the image's files belong to the user 999 or to the group 0.
      securityContext: {runAsUser: 999, runAsGroup: 0, fsGroup: 999}
      containers:
        - name: server
          image: milvusdb/milvus:v2.5.27
          args: [milvus, run, standalone]
          env:
            - {name: DEPLOY_MODE, value: STANDALONE}
            - {name: ETCD_USE_EMBED, value: "true"}
            - {name: ETCD_DATA_DIR, value: /var/lib/milvus/etcd}
            - {name: COMMON_STORAGETYPE, value: local}
          readinessProbe:
            httpGet: {path: /healthz, port: 9091}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 4Gi}
          volumeMounts: [{name: data, mountPath: /var/lib/milvus}]
