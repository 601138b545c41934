package model

import (
	"strings"
	"testing"
)

func TestOmitInputsDropsLargeResults(t *testing.T) {
	large := map[string]string{"a": strings.Repeat("x", 60_000)}
	detail := &Detail{Inputs: map[string]string{"id": "1"}, ParentResults: ParentResults{"parent": large}, Results: large}
	record := Run{Detail: detail}
	size := record.Size()
	record.OmitInputs()
	if size < 120_000 || record.Size() > SmallInputs || record.StoredSize() != size {
		t.Errorf("the size went from %d to %d, with %d stored", size, record.Size(), record.StoredSize())
	}
	if got := record.Detail; got.Inputs["id"] != "1" || got.Omitted.Inputs || !got.Omitted.Results || detail.Results == nil {
		t.Errorf("got the inputs %v, and %+v", got.Inputs, got.Omitted)
	}
}
