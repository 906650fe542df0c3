# The web app, REST, MCP and webhooks, through a controller whose namespace has the label fathom/ingress=true.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [ingress.yaml]
