# For every role but the runner. Secrets do not belong here.
postgres:
  url: postgres://fathom@postgres.example.com:5432/fathom?sslmode=verify-full
s3:
  url: https://s3.example.com
  bucket: fathom
  region: us-east-1
milvus:
  address: milvus.example.com:19530
  tls: {enabled: true}
neo4j:
  url: neo4j+s://neo4j.example.com:7687
temporal:
  address: temporal.example.com:7233
  tls: {enabled: true}
embeddings:
  model: /usr/share/fathom/model
sources:
  hosts: [git.example.com]
gateway:
  url: https://fathom.example.com
auth:
  admins: ["group:platform"]
  oidc:
    issuer: https://login.example.com
    audience: [fathom]
    client_id: fathom
runner:
  pools:
    - {name: python, address: "fathom-runner-python:7411", repos: ["data/*"]}
