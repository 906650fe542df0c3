package milvus

import _ "google.golang.org/genproto/protobuf/field_mask"
