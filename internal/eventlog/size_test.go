package eventlog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

func TestAShortenedEventFitsWhateverItContains(t *testing.T) {
	name := strings.Repeat("n", 511)
	for _, unit := range []string{"a", "\x01", `"`, "\xff", "\u202e", "語"} {
		for _, run := range []event.RunID{event.FirstRunID, 0} {
			text := strings.Repeat(unit, 40_000)
			e := &event.Event{Kind: event.JobFailing, Job: name, Trigger: name, Node: name, HealthKey: name + name, Run: run, Note: "x" + text, Error: text}
			if run != 0 {
				e.Output = text + "the cause"
				e.Key = strings.Repeat(unit, 1024/len(unit))
				e.Inputs = map[string]string{"customer": "42", "document": text}
				for i := range 1000 {
					e.Inputs[fmt.Sprint("input", i)] = strings.Repeat(unit, 10)
				}
			}
			original := e.Inputs
			e.Shorten()
			line := AppendJSON(nil, e)
			var got struct {
				Output string
				Inputs map[string]string
			}
			if err := json.Unmarshal(line, &got); err != nil || len(line) >= event.MaxBytes {
				t.Fatalf("with %q, the event has %d bytes: %v", unit, len(line), err)
			}
			if run != 0 && (!strings.HasSuffix(got.Output, "the cause") || got.Inputs["customer"] != "42" || original["document"] != text) {
				t.Errorf("with %q, the end of the output or a short input is lost, or the run's own inputs were changed", unit)
			}
		}
	}
}

func TestALongInputIsLeftOutAsAWhole(t *testing.T) {
	e := &event.Event{Inputs: map[string]string{"a": "1", "b": strings.Repeat("secret", 1000)}}
	e.Shorten()
	if line, want := string(AppendJSON(nil, e)), `"inputs":{"a":"1","b":"[6000 bytes left out]"}`; !strings.Contains(line, want) {
		t.Errorf("got %s", line)
	}
}

func TestAShortenedEventKeepsTwentyLongPartitions(t *testing.T) {
	name := strings.Repeat("n", 511)
	for _, unit := range []string{"a", `"`, "\u202e"} {
		for _, run := range []event.RunID{event.FirstRunID, 0} {
			text := strings.Repeat(unit, 40_000)
			partition := strings.Repeat(unit, 200/len(unit))
			e := &event.Event{
				Kind: event.JobFailing, Job: name, Trigger: name, Node: name, HealthKey: name, Run: run, Note: "x" + text, Error: text,
				Partition: partition, Partitions: slices.Repeat([]string{partition}, 20), Count: 1000,
			}
			if run != 0 {
				e.Output = text + "the cause"
				e.Key = strings.Repeat(unit, 1024/len(unit))
				e.Inputs = map[string]string{"document": strings.Repeat(unit, 2000/len(unit))}
			}
			e.Shorten()
			line := AppendJSON(nil, e)
			var got struct {
				Partition, Output string
				Partitions        []string
			}
			if err := json.Unmarshal(line, &got); err != nil || len(line) >= event.MaxBytes {
				t.Fatalf("with %q, the event has %d bytes: %v", unit, len(line), err)
			}
			if got.Partition != partition || len(got.Partitions) != 20 || run != 0 && !strings.HasSuffix(got.Output, "the cause") {
				t.Errorf("with %q, a partition or the end of the output is lost: %s", unit, line)
			}
		}
	}
}
