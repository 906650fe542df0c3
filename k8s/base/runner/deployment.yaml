apiVersion: apps/v1
kind: Deployment
metadata:
  name: fathom
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 660
      containers:
        - name: fathom
          image: fathom-runner
          args: [serve, --role=runner, "--listen=:7411", "--admin=:7419"]
          envFrom:
            - configMapRef: {name: fathom-trusted-keys}
          env:
            # This is for the runner itself. The rest of the limit is the job's.
            - {name: GOMEMLIMIT, value: 400MiB}
            - {name: FATHOM_RUNNER_MEMORY_MB, value: "3584"}
            - {name: FATHOM_RUNNER_CACHE_MB, value: "10240"}
            - {name: FATHOM_RUNNER_ISOLATED, value: "true"}
            - {name: FATHOM_RUNNER_SHARED_MEMORY, value: "true"}
            # A job that has not ended by then starts again on another pod.
            - {name: FATHOM_ADMIN_DRAIN_TIMEOUT, value: 10m}
          resources:
            requests: {cpu: "1", memory: 4Gi, ephemeral-storage: 20Gi}
            limits: {cpu: "4", memory: 4Gi}
      volumes:
        - name: data
          emptyDir: {sizeLimit: 20Gi}
