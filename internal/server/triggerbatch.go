package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

const editTriggersRoute = "POST /triggers/batch"

// triggerBatch is a client.TriggerBatch. It decodes and validates itself an item at a time, because huma would first
// decode the whole body into maps, which take many times its size.
type triggerBatch struct {
	Put    []triggerDefinition   `json:"put,omitempty" doc:"Triggers to add or replace. With remove, at most 10,000."`
	Remove []client.TriggerQuery `json:"remove,omitempty" doc:"Added triggers to remove. One that does not exist is ignored."`
	// invalid says why the body does not match the schema.
	invalid error
}

// UnmarshalJSON gets text that is known to be valid JSON.
func (b *triggerBatch) UnmarshalJSON(text []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	b.invalid = b.decode(decoder)
	return nil
}

func (b *triggerBatch) decode(decoder *json.Decoder) error {
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return service.Invalidf("body: expected an object with put or remove")
	}
	for decoder.More() {
		key, err := decoder.Token()
		switch key {
		case "put":
			err = decodeItems(decoder, "body.put", &b.Put, len(b.Remove))
		case "remove":
			err = decodeItems(decoder, "body.remove", &b.Remove, len(b.Put))
		default:
			err = cmp.Or(err, service.Invalidf("body.%s: unexpected property", key))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// decodeItems decodes a list, or null. others is the number of items in the batch's other list.
func decodeItems[Item any](decoder *json.Decoder, location string, items *[]Item, others int) error {
	switch token, _ := decoder.Token(); token {
	case nil:
		return nil
	case json.Delim('['):
	default:
		return service.Invalidf("%s: expected array", location)
	}
	for decoder.More() {
		if others+len(*items) == client.MaxBatchTriggers {
			return service.Invalidf("body: a batch is limited to %d items in put and remove together; send fewer at a time", client.MaxBatchTriggers)
		}
		var item Item
		if err := decoder.Decode(&item); err != nil {
			return itemError(fmt.Sprintf("%s[%d]", location, len(*items)), err)
		}
		*items = append(*items, item)
	}
	_, err := decoder.Token()
	return err
}

// itemError words a decoding error as huma would. It leaves out the item's values, which may be secrets.
func itemError(location string, err error) error {
	if field, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return service.Invalidf("%s.%s: unexpected property", location, strings.Trim(field, `"`))
	}
	typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return service.Invalidf("%s: %s", location, err)
	}
	if typeErr.Field != "" {
		// The field's path starts with the names of embedded Go types.
		location += "." + typeErr.Field[strings.LastIndex(typeErr.Field, ".")+1:]
	}
	return service.Invalidf("%s: expected %s", location, jsonTypeName(typeErr.Type))
}

func jsonTypeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Slice:
		return "array"
	case reflect.Map, reflect.Struct:
		return "object"
	default:
		return "integer"
	}
}

func (s *Server) editTriggers(ctx context.Context, b triggerBatch) (client.TriggerBatchResult, error) {
	if b.invalid != nil {
		return client.TriggerBatchResult{}, b.invalid
	}
	leave, err := s.batches.enter(ctx, len(b.Put)+len(b.Remove))
	if err != nil {
		return client.TriggerBatchResult{}, err
	}
	defer leave()
	batch := client.TriggerBatch{Put: make([]client.NewTrigger, len(b.Put)), Remove: b.Remove}
	for i := range b.Put {
		batch.Put[i] = b.Put[i].trigger()
	}
	return s.service.EditTriggers(ctx, batch)
}
