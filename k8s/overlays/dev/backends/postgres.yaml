apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: {app.kubernetes.io/component: postgres}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
spec:
  serviceName: postgres
  selector:
    matchLabels: {app.kubernetes.io/component: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/component: postgres}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      containers:
        - name: server
          image: postgres:18.6
          env:
            - {name: POSTGRES_USER, value: fathom}
            - name: POSTGRES_PASSWORD
              valueFrom: {secretKeyRef: {name: fathom-postgres, key: FATHOM_POSTGRES_PASSWORD}}
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=fathom]}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts: [{name: data, mountPath: /var/lib/postgresql}]
