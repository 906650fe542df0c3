apiVersion: v1
kind: Service
metadata:
  name: temporal
spec:
  selector: {app.kubernetes.io/component: temporal}
  ports: [{port: 7233}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: temporal
spec:
  serviceName: temporal
  selector:
    matchLabels: {app.kubernetes.io/component: temporal}
  template:
    metadata:
      labels: {app.kubernetes.io/component: temporal}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
        - name: server
          image: temporalio/temporal:1.7.0
          args: [server, start-dev, --ip=0.0.0.0, --db-filename=/data/temporal.db, --log-level=error]
          readinessProbe:
            tcpSocket: {port: 7233}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts: [{name: data, mountPath: /data}]
