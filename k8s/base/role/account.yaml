# It has no rights. Annotate it to give one role a cloud identity.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fathom
automountServiceAccountToken: false
