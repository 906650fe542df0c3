version: v2
clean: true
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: github.com/fathom/fathom/gen
plugins:
  - local: [env, GOWORK=off, go, -C, tools, tool, protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [env, GOWORK=off, go, -C, tools, tool, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative
