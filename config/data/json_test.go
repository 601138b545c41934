package data

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestFromJSONRendersTheSame(t *testing.T) {
	const object = `{"${env:K}":"${env:A} $${file:b} ${evn:","x":["5","true",1.10,1e3,0.1234567890123456789012,true,null,{},[]]}`
	v, err := FromJSON([]byte(object), 3)
	if err != nil {
		t.Fatal(err)
	}
	got, err := mustCompile(t, `{"type":"object"}`).Render(v, from(nil))
	if string(got) != object {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestFromJSONIsNotConverted(t *testing.T) {
	for object, schema := range map[string]string{
		`{"x":5}`: `{"type":"string"}`, `{"x":null}`: `{"type":"string"}`, `{"x":"5"}`: `{"type":"integer"}`,
	} {
		v, _ := FromJSON([]byte(object), 1)
		if problems := schemaOfX(t, schema).Check(v, Position{}); len(problems) != 1 {
			t.Errorf("%s as %s: got %v", object, schema, problems)
		}
	}
}

func TestFromJSONRefuses(t *testing.T) {
	const malformed = `data is not a JSON object in UTF-8; give it one, such as {"key": "value"}`
	for object, want := range map[string]string{
		`[]`: malformed, `{} {}`: malformed, `{"a":`: malformed, "{\"a\":\"\xff\"}": malformed, strings.Repeat(`{"a":`, 1<<16): malformed,
		`{"a":[[]]}`: "data is nested more than 2 levels deep; flatten it",
	} {
		if _, err := FromJSON([]byte(object), 2); fmt.Sprint(err) != want {
			t.Errorf("%.20s: got %v", object, err)
		}
	}
}

// These values are stored in users' databases, so they must not change.
func TestValueIsStoredUnchanged(t *testing.T) {
	const want = `{"k":4,"f":[{"k":"b","v":{"k":3,"i":[{"k":1,"t":"010"},{"k":2,"t":"${env:A}"},{"t":"~"}]}},{"k":"a","v":{}}]}`
	v := parse(t, `{b: [010, "${env:A}", ~], a: }`)
	var back *Value
	if err := json.Unmarshal([]byte(want), &back); err != nil {
		t.Fatal(err)
	}
	for _, v := range []*Value{v, back} {
		if stored, _ := json.Marshal(v); string(stored) != want {
			t.Errorf("got %s", stored)
		}
	}
}
