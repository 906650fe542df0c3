apiVersion: v1
kind: Service
metadata:
  name: fathom
spec:
  # A virtual address would pin each caller's one connection to one pod. This name resolves to every ready pod.
  clusterIP: None
  ports:
    - {name: grpc, port: 7411, targetPort: grpc, appProtocol: grpc}
