version: v2
plugins:
  # From the main module, so that the generated code matches its runtime.
  - local: [go, run, google.golang.org/protobuf/cmd/protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, -modfile=tools.mod, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative
