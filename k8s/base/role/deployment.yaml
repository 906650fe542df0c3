apiVersion: apps/v1
kind: Deployment
metadata:
  name: fathom
  labels:
    # An upgrade applies what has this label last, after the migration.
    fathom/serves: "true"
spec:
  # The autoscaler owns `replicas`.
  revisionHistoryLimit: 3
  # Callers find a new pod through DNS, which is cached for up to 30 seconds. An old pod goes only after that.
  minReadySeconds: 45
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 50%}
  template:
    spec:
      serviceAccountName: fathom
      automountServiceAccountToken: false
      # The links of a Service called fathom-catalog would be FATHOM_CATALOG_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: fathom}}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: fathom}}
      containers:
        - name: fathom
          image: fathom
          env:
            - {name: FATHOM_HOME, value: /var/lib/fathom}
            - {name: FATHOM_AUTH, value: "true"}
            - {name: FATHOM_ADMIN_DRAIN_DELAY, value: 10s}
          ports:
            - {name: grpc, containerPort: 7411}
            - {name: admin, containerPort: 7419}
          startupProbe:
            httpGet: {path: /startupz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/fathom}
      volumes:
        - name: data
          emptyDir: {sizeLimit: 1Gi}
