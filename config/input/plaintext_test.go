package input

import (
	"encoding/json"
	"maps"
	"testing"
)

func TestObjectsWithoutEscapesDecodeLikeOthers(t *testing.T) {
	for object, want := range map[string]Values{
		`{}`:                          {},
		`{"a":"x","b":""}`:            {"a": "x", "b": ""},
		`{ "a" : " : " , "b" : "," }`: {"a": " : ", "b": ","},
		`{"a":1,"b":2}`:               {"a": jsonMarker + "1", "b": jsonMarker + "2"},
		`{"a":["x"],"b":"y"}`:         {"a": jsonMarker + `["x"]`, "b": "y"},
		`{"a":{"b":"c"},"d":null}`:    {"a": jsonMarker + `{"b":"c"}`, "d": jsonMarker + "null"},
		`{"a":"x","b":true}`:          {"a": "x", "b": jsonMarker + "true"},
		`{"a":"x\"y"}`:                {"a": `x"y`},
	} {
		var got Values
		if err := json.Unmarshal([]byte(object), &got); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", object, got, err, want)
		}
	}
}
