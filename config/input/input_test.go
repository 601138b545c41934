package input

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

func TestValuesKeepTheirTypesInJSON(t *testing.T) {
	for given, want := range map[string]string{
		`{"a": "42", "b": 42, "c": true, "d": null}`:        `{"a":"42","b":42,"c":true,"d":null}`,
		`{"a": 123456789012345678901234567890, "b": 1.10}`:  `{"a":123456789012345678901234567890,"b":1.10}`,
		`{"a": {"z": [9007199254740993], "y": "\u0041<"}}`:  `{"a":{"y":"A\u003c","z":[9007199254740993]}}`,
		`{"looks typed": "\u000042", "has NUL": "\u0000x"}`: `{"has NUL":"\u0000x","looks typed":"\u000042"}`,
	} {
		var values, again Values
		if err := json.Unmarshal([]byte(given), &values); err != nil {
			t.Fatal(err)
		}
		got, err := json.Marshal(values)
		if err != nil || string(got) != want {
			t.Errorf("%s: got %s (%v), want %s", given, got, err, want)
		}
		if err := json.Unmarshal(got, &again); err != nil || !maps.Equal(again, values) {
			t.Errorf("%s: read back as %q (%v), want %q", given, again, err, values)
		}
	}
}

func TestSetDecodeAndText(t *testing.T) {
	var values Values
	if err := values.Set("id", int64(1<<62+1)); err != nil {
		t.Fatal(err)
	}
	values["name"] = "7"
	var id int64
	name := ""
	missing := "unchanged"
	for input, into := range map[string]any{"id": &id, "name": &name, "missing": &missing} {
		if err := values.Decode(input, into); err != nil {
			t.Error(err)
		}
	}
	if id != 1<<62+1 || name != "7" || missing != "unchanged" || values.Text("id") != "4611686018427387905" {
		t.Errorf("got %d, %q, %q and %q", id, name, missing, values.Text("id"))
	}
	if err := values.Decode("name", &id); err == nil || !strings.Contains(err.Error(), `"name"`) {
		t.Errorf("decoding text as a number: %v", err)
	}
	if err := values.Set("name", "\xff"); err == nil {
		t.Error("text that is not UTF-8 was accepted")
	}
}

func TestMaskKeepsJSONValid(t *testing.T) {
	value, _ := FromJSON([]byte(`{"pin": 123456, "note": "it is \u003123456", "n": 1}`))
	masked := Mask(value, func(text string) string { return strings.ReplaceAll(text, "123456", "***") })
	if want := `{"n":1,"note":"it is ***","pin":"***"}`; !IsJSON(masked) || Text(masked) != want {
		t.Errorf("got %q, want %s", masked, want)
	}
}

func TestDeclarationsAreAListOrAMap(t *testing.T) {
	for want, declared := range map[string]Declarations{
		`["b","a"]`: {"b", "a"},
		`{"a":{"type":"integer"},"b":{"type":"string"}}`: {"b", Declare("a", `{"type": "integer"}`)},
	} {
		got, err := json.Marshal(declared)
		if err != nil || string(got) != want {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
		var read Declarations
		err = json.Unmarshal(got, &read)
		if again, _ := json.Marshal(read); err != nil || string(again) != want {
			t.Errorf("read back as %s (%v), want %s", again, err, want)
		}
	}
}
