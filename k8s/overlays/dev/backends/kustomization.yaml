# One small server of each backend. None is replicated or backed up, and Milvus and Temporal check no credentials.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [postgres.yaml, s3.yaml, milvus.yaml, neo4j.yaml, temporal.yaml, network.yaml]
patches:
  - target: {kind: StatefulSet}
    patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: any}
      spec:
        template:
          spec:
            automountServiceAccountToken: false
            # Neo4j takes every NEO4J_* variable for a setting.
            enableServiceLinks: false
            securityContext:
              runAsNonRoot: true
              fsGroupChangePolicy: OnRootMismatch
              seccompProfile: {type: RuntimeDefault}
            containers:
              - name: server
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities: {drop: [ALL]}
        volumeClaimTemplates:
          - metadata: {name: data}
            spec:
              accessModes: [ReadWriteOnce]
              resources: {requests: {storage: 10Gi}}
