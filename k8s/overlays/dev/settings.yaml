# For every role but the runner. Secrets do not belong here.
postgres:
  url: postgres://fathom@postgres:5432/fathom?sslmode=disable
s3:
  url: http://s3:8333
  bucket: fathom
  region: us-east-1
milvus:
  address: milvus:19530
neo4j:
  url: bolt://neo4j:7687
temporal:
  address: temporal:7233
embeddings:
  model: /usr/share/fathom/model
sources:
  hosts: [github.com, gitlab.com]
