apiVersion: v1
kind: Service
metadata:
  name: neo4j
spec:
  selector: {app.kubernetes.io/component: neo4j}
  ports: [{port: 7687}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: neo4j
spec:
  serviceName: neo4j
  selector:
    matchLabels: {app.kubernetes.io/component: neo4j}
  template:
    metadata:
      labels: {app.kubernetes.io/component: neo4j}
    spec:
      securityContext: {runAsUser: 7474, runAsGroup: 7474, fsGroup: 7474}
      containers:
        - name: server
          image: neo4j:5.26.30-community
          env:
            - name: PASSWORD
              valueFrom: {secretKeyRef: {name: fathom-neo4j, key: FATHOM_NEO4J_PASSWORD}}
            - {name: NEO4J_AUTH, value: neo4j/$(PASSWORD)}
            - {name: NEO4J_dbms_usage__report_enabled, value: "false"}
            - {name: NEO4J_server_memory_heap_max__size, value: 1g}
            - {name: NEO4J_server_directories_run, value: /tmp}
          readinessProbe:
            tcpSocket: {port: 7687}
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 2560Mi}
          volumeMounts: [{name: data, mountPath: /data}]
