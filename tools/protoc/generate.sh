#!/bin/sh
# Writes the Go code for the given .proto files beside them, with the generators
# pinned in this folder's go.mod. It needs protoc and its standard imports:
# on Debian, protobuf-compiler and libprotobuf-dev.
set -eu
tools=$(dirname "$0")
protoc \
	--plugin=protoc-gen-go="$(go -C "$tools" tool -n protoc-gen-go)" \
	--plugin=protoc-gen-go-grpc="$(go -C "$tools" tool -n protoc-gen-go-grpc)" \
	--go_out=paths=source_relative:. \
	--go-grpc_out=paths=source_relative:. \
	"$@"
