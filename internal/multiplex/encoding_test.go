package multiplex

import (
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

func mustMarshal(t *testing.T, message protobuf.Message) []byte {
	t.Helper()
	encoded, err := protobuf.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func decodeBatch(encoded []byte) (*proto.Batch, error) {
	batch := new(proto.Batch)
	return batch, forEachFrame(encoded, func(f inFrame) error {
		batch.Frames = append(batch.Frames, &proto.Frame{Id: f.id, Message: f.message, Credit: f.credit})
		return nil
	})
}

func TestEncodingMatchesTheGeneratedCode(t *testing.T) {
	small := frameOf(1, 3)
	large := frameOf(1<<63, 20_000)
	want := &proto.Batch{Frames: []*proto.Frame{
		{Id: 1, Message: mustMarshal(t, small.message)},
		{Id: 300, Credit: proto.RunWindow},
		{Id: 1 << 63, Message: mustMarshal(t, large.message)},
	}}
	var queue batches
	for _, frame := range []outFrame{small, {id: 300, credit: proto.RunWindow}, large} {
		if err := queue.add(frame); err != nil {
			t.Fatal(err)
		}
		invalid, _ := newFrame(2, &proto.Start{Job: "\xff"}) // Only a message that is too large fails here.
		if queue.add(invalid) == nil {
			t.Error("a string that is not UTF-8 was encoded")
		}
	}
	got := new(proto.Batch)
	if err := protobuf.Unmarshal(queue.encoded, got); err != nil || !protobuf.Equal(got, want) {
		t.Errorf("the generated code decoded %d frames, which differ from those that were added: %v", len(got.GetFrames()), err)
	}
	got, err := decodeBatch(mustMarshal(t, want))
	if err != nil || !protobuf.Equal(got, want) {
		t.Errorf("decoded %d frames, which differ from those that the generated code encoded: %v", len(got.GetFrames()), err)
	}
}

func TestDecodingSkipsUnknownFieldsAndRefusesATruncatedBatch(t *testing.T) {
	want := &proto.Batch{Frames: []*proto.Frame{{Id: 7, Message: []byte("message")}}}
	known := mustMarshal(t, want)
	for length := 1; length < len(known); length++ {
		if _, err := decodeBatch(known[:length]); err == nil {
			t.Errorf("the first %d bytes were accepted", length)
		}
	}

	unknown := protowire.AppendFixed64(protowire.AppendTag(nil, 9, protowire.Fixed64Type), 1)
	unknown = protowire.AppendString(protowire.AppendTag(unknown, 10, protowire.BytesType), "new")
	later := protobuf.CloneOf(want)
	later.ProtoReflect().SetUnknown(unknown)
	later.GetFrames()[0].ProtoReflect().SetUnknown(unknown)
	got, err := decodeBatch(mustMarshal(t, later))
	if err != nil || !protobuf.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
