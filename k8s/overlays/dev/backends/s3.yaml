apiVersion: v1
kind: Service
metadata:
  name: s3
spec:
  selector: {app.kubernetes.io/component: s3}
  ports: [{port: 8333}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: s3
spec:
  serviceName: s3
  selector:
    matchLabels: {app.kubernetes.io/component: s3}
  template:
    metadata:
      labels: {app.kubernetes.io/component: s3}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: server
          image: chrislusf/seaweedfs:4.18
          # Only the S3 port asks for credentials, so the others stay on loopback.
          command: [weed, -logtostderr, server, -dir=/data, -ip=127.0.0.1, -master.telemetry=false, -master.volumeSizeLimitMB=1024,
            -volume.max=64, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
          env:
            - name: AWS_ACCESS_KEY_ID
              valueFrom: {secretKeyRef: {name: fathom-s3, key: FATHOM_S3_ACCESS_KEY}}
            - name: AWS_SECRET_ACCESS_KEY
              valueFrom: {secretKeyRef: {name: fathom-s3, key: FATHOM_S3_SECRET_KEY}}
          # The first probe makes the bucket.
          startupProbe:
            exec:
              command:
                - sh
                - -c
                - |
                  ask() { echo "$1" | weed shell -master=127.0.0.1:9333; }
                  ask s3.bucket.list | grep -q fathom || { ask 's3.bucket.create -name fathom'; false; }
            timeoutSeconds: 30
            failureThreshold: 30
          readinessProbe:
            tcpSocket: {port: 8333}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts: [{name: data, mountPath: /data}]
