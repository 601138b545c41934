package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// batchSender sends the JSON objects of a file as batches. It does not decode the triggers, so that the scheduler
// sees and reports every mistake in them.
type batchSender struct {
	client *client.Client
	// objects counts the objects that have been read.
	objects int
	// singles are the latest objects, if they are single triggers that have not been sent. size is their length.
	singles []json.RawMessage
	size    int
	total   client.TriggerBatchResult
}

func (t *target) addFromFile(ctx context.Context, path string) (err error) {
	file := os.Stdin
	if path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
	}
	sender := batchSender{client: t.client}
	err = sender.sendAll(ctx, json.NewDecoder(file))
	summary := fmt.Sprintf("%s added or changed, and %d removed", model.Plural(int64(sender.total.Put), "trigger"), sender.total.Removed)
	if err != nil {
		if sender.total.Changed {
			t.note("before the error: %s", summary)
		}
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	return t.printReply(sender.total, "%s", summary)
}

func (s *batchSender) sendAll(ctx context.Context, decoder *json.Decoder) error {
	for {
		var object json.RawMessage
		var keys struct{ Put, Remove json.RawMessage }
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return s.sendSingles(ctx)
		}
		if err != nil {
			return fmt.Errorf("object %d is not JSON: %w", s.objects+1, err)
		}
		if object[0] != '{' || !utf8.Valid(object) || json.Unmarshal(object, &keys) != nil {
			return fmt.Errorf(`value %d is not a JSON object in UTF-8; write a trigger, or {"put": [...]}`, s.objects+1)
		}
		if err := s.add(ctx, object, keys.Put != nil || keys.Remove != nil); err != nil {
			return err
		}
	}
}

func (s *batchSender) add(ctx context.Context, object json.RawMessage, isBatch bool) error {
	if isBatch || len(s.singles) == client.MaxBatchTriggers || s.size+len(object) > client.MaxBatchBytes/2 {
		if err := s.sendSingles(ctx); err != nil {
			return err
		}
	}
	s.objects++
	if isBatch {
		return s.send(ctx, object, fmt.Sprint("object ", s.objects))
	}
	s.singles = append(s.singles, object)
	s.size += len(object)
	return nil
}

func (s *batchSender) sendSingles(ctx context.Context) error {
	if len(s.singles) == 0 {
		return nil
	}
	body, err := json.Marshal(map[string][]json.RawMessage{"put": s.singles})
	if err != nil {
		return err
	}
	first := s.objects - len(s.singles) + 1
	s.singles = nil
	s.size = 0
	return s.send(ctx, body, fmt.Sprintf("the batch whose put[0] is object %d", first))
}

func (s *batchSender) send(ctx context.Context, body json.RawMessage, place string) error {
	result, err := s.client.EditTriggersJSON(ctx, body)
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	s.total.Changed = s.total.Changed || result.Changed
	s.total.Put += result.Put
	s.total.Removed += result.Removed
	return nil
}
