package milvus

// The SDK asks for a genproto from before its split, whose packages clash with those that gRPC uses.
import _ "google.golang.org/genproto/protobuf/field_mask" // keeps a later version in go.mod
