package multiplex

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// The field numbers of proto.Batch and proto.Frame. Their generated code would allocate and copy each
// frame's message, so this file encodes and decodes them in place.
const (
	batchFramesField  protowire.Number = 1
	frameIDField      protowire.Number = 1
	frameMessageField protowire.Number = 2
	frameCreditField  protowire.Number = 3
)

// outFrame is a frame to send. It has either a message or a credit.
type outFrame struct {
	id      uint64
	message protobuf.Message
	// length is the encoded length of message.
	length int
	credit int
}

// newFrame returns the frame for a message. The message must not change until the frame is encoded.
func newFrame(id uint64, message protobuf.Message) (outFrame, error) {
	length := protobuf.Size(message)
	if length > proto.MaxMessage {
		return outFrame{}, fmt.Errorf("the message has %d bytes, and the limit is %d", length, proto.MaxMessage)
	}
	return outFrame{id: id, message: message, length: length}, nil
}

// size is the number of bytes that a frame counts for in a window, a queue or a batch.
func (f outFrame) size() int { return f.length + proto.FrameOverhead }

// appendTo appends the frame to an encoded Batch.
func (f outFrame) appendTo(batch []byte) ([]byte, error) {
	header := protowire.AppendTag(make([]byte, 0, proto.FrameOverhead), frameIDField, protowire.VarintType)
	header = protowire.AppendVarint(header, f.id)
	if f.message == nil {
		header = protowire.AppendTag(header, frameCreditField, protowire.VarintType)
		header = protowire.AppendVarint(header, uint64(f.credit))
	} else {
		header = protowire.AppendTag(header, frameMessageField, protowire.BytesType)
		header = protowire.AppendVarint(header, uint64(f.length))
	}
	batch = protowire.AppendTag(batch, batchFramesField, protowire.BytesType)
	batch = protowire.AppendVarint(batch, uint64(len(header)+f.length))
	batch = append(batch, header...)
	return protobuf.MarshalOptions{UseCachedSize: true}.MarshalAppend(batch, f.message) // A nil message adds nothing.
}

// inFrame is a received frame. Its message is a part of the encoded batch.
type inFrame struct {
	id      uint64
	message []byte
	credit  uint32
}

// size is the same as the size of the outFrame that was sent.
func (f inFrame) size() int { return len(f.message) + proto.FrameOverhead }

// forEachFrame calls handle for each frame of an encoded Batch, until there is an error.
func forEachFrame(batch []byte, handle func(inFrame) error) error {
	for len(batch) > 0 {
		f, rest, err := cutField(batch)
		if err != nil {
			return err
		}
		batch = rest
		if f.number != batchFramesField {
			continue
		}
		frame, err := decodeFrame(f.bytes)
		if err != nil {
			return err
		}
		if err := handle(frame); err != nil {
			return err
		}
	}
	return nil
}

func decodeFrame(encoded []byte) (frame inFrame, _ error) {
	for len(encoded) > 0 {
		f, rest, err := cutField(encoded)
		if err != nil {
			return frame, err
		}
		encoded = rest
		switch f.number {
		case frameIDField:
			frame.id = f.varint
		case frameMessageField:
			frame.message = f.bytes
		case frameCreditField:
			frame.credit = uint32(f.varint)
		}
	}
	return frame, nil
}

// field is a protobuf field. At most one of varint and bytes is set.
type field struct {
	number protowire.Number
	varint uint64
	bytes  []byte
}

// cutField decodes the first field of an encoded message.
func cutField(encoded []byte) (f field, rest []byte, _ error) {
	number, wireType, length := protowire.ConsumeTag(encoded)
	if length >= 0 {
		encoded = encoded[length:]
		switch wireType {
		case protowire.VarintType:
			f.varint, length = protowire.ConsumeVarint(encoded)
		case protowire.BytesType:
			f.bytes, length = protowire.ConsumeBytes(encoded)
		default:
			length = protowire.ConsumeFieldValue(number, wireType, encoded)
		}
	}
	if length < 0 {
		return f, nil, fmt.Errorf("invalid batch: %w", protowire.ParseError(length))
	}
	f.number = number
	return f, encoded[length:], nil
}
