package multiplex

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// ServerOption returns an option that the gRPC server of [Serve] must have.
func ServerOption() grpc.ServerOption { return grpc.ForceServerCodecV2(newCodec()) }

// encodedBatch is a proto.Batch in its wire format.
type encodedBatch []byte

// codec is gRPC's protobuf codec, except that it only copies an encodedBatch.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(grpcproto.Name)} }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if batch, ok := message.(*encodedBatch); ok {
		return mem.BufferSlice{mem.Copy(*batch, mem.DefaultBufferPool())}, nil
	}
	return c.CodecV2.Marshal(message)
}

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	batch, ok := message.(*encodedBatch)
	if !ok {
		return c.CodecV2.Unmarshal(data, message)
	}
	for _, buffer := range data {
		*batch = append(*batch, buffer.ReadOnlyData()...)
	}
	return nil
}

// grpcStream is either end of a BatchedWork stream.
type grpcStream interface {
	SendMsg(message any) error
	RecvMsg(message any) error
}

// batchSender returns a function that sends an encoded batch, and does not keep it.
func batchSender(stream grpcStream) func([]byte) error {
	return func(batch []byte) error { return stream.SendMsg(new(encodedBatch(batch))) }
}

// receiveBatches calls handle for each encoded batch, until there is an error. handle must not keep the batch.
func receiveBatches(stream grpcStream, handle func([]byte) error) error {
	var batch encodedBatch
	for {
		if err := stream.RecvMsg(&batch); err != nil {
			return err
		}
		if err := handle(batch); err != nil {
			return err
		}
		batch = reuse(batch)
	}
}
