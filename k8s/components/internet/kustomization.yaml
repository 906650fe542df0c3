# HTTPS and SSH to public addresses: code hosts, trackers, models, the OIDC provider and S3.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [network.yaml]
