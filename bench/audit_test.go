package main

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/bench/witness"
)

func TestAuditCountsWhatThePluginWrote(t *testing.T) {
	want := plan{jobs: 2, times: 2, every: time.Second}.slots(time.Unix(1e9, 0))
	a, b, c, d := want[0], want[1], want[2], want[3]
	for name, test := range map[string]struct {
		ran  []witness.Slot
		want error
	}{
		"each once":              {[]witness.Slot{d, a, c, b}, nil},
		"none":                   {nil, miscount{lost: 4}},
		"one lost":               {[]witness.Slot{a, b, d}, miscount{lost: 1}},
		"one repeated":           {[]witness.Slot{a, b, c, d, b}, miscount{repeated: 1}},
		"a repeat hiding a loss": {[]witness.Slot{a, a, c, d}, miscount{lost: 1, repeated: 1}},
		"one at the wrong time":  {[]witness.Slot{a, b, c, {Job: d.Job, Due: d.Due + 1}}, miscount{lost: 1, unasked: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "book")
			reader, err := witness.Create(path, len(want)+1)
			if err != nil {
				t.Fatal(err)
			}
			defer reader.Close()
			writer, err := witness.Open(path)
			if err != nil {
				t.Fatal(err)
			}
			defer writer.Close()
			for _, slot := range test.ran {
				writer.Add(witness.Entry{Slot: slot})
			}
			if err := audit(want, reader.Entries()); !errors.Is(err, test.want) {
				t.Errorf("got %v, want %v", err, test.want)
			}
		})
	}
}
