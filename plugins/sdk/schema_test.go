package sdk

import (
	"context"
	"encoding/json"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

type idle struct{}

func (idle) Run(context.Context, *Run) error { return nil }

type common struct {
	Verbose bool `json:"verbose"`
}

type typical struct {
	idle
	common
	Name   string          `json:"name" jsonschema:"required"`
	Level  int             `json:"level" jsonschema:"minimum=1"`
	Wait   Duration        `json:"wait"`
	Since  time.Time       `json:"since"`
	Peer   net.IP          `json:"peer"`
	Raw    json.RawMessage `json:"raw"`
	Nested []common        `json:"nested"`
	Done   chan int        `json:"-"`
}

type tree struct {
	idle
	Children []tree `json:"children"`
}

type open struct {
	idle
	Dir   string `json:"dir"`
	Other Rest   `json:"-"`
}

func TestSchemaAllowsWhatDecodes(t *testing.T) {
	for _, c := range []struct {
		job  Job
		data string
		ok   bool
	}{
		{&idle{}, `{}`, true},
		{&idle{}, `{"x": 1}`, false},
		{&typical{}, `{"name": ""}`, true},
		{&typical{}, `{"name": "a", "verbose": true, "level": 1, "wait": "1h0.5m", "since": "2027-03-01T09:00:00Z",
			"peer": "2001:db8::1", "raw": [1], "nested": [{"verbose": false}]}`, true},
		{&typical{}, `{}`, false},
		{&typical{}, `{"name": 1}`, false},
		{&typical{}, `{"name": "a", "other": "b"}`, false},
		{&typical{}, `{"name": "a", "level": 0}`, false},
		{&typical{}, `{"name": "a", "wait": "90"}`, false},
		{&typical{}, `{"name": "a", "wait": 90}`, false},
		{&typical{}, `{"name": "a", "since": "yesterday"}`, false},
		{&typical{}, `{"name": "a", "nested": [{"x": 1}]}`, false},
		{&tree{}, `{"children": [{"children": [{}]}]}`, true},
		{&tree{}, `{"children": [{"children": [{"x": 1}]}]}`, false},
		{&open{}, `{"dir": "a", "x": [1]}`, true},
		{&open{}, `{"dir": 1}`, false},
	} {
		s, err := dataTypeOf(c.job)
		if err != nil {
			t.Fatal(err)
		}
		if err := validate(t, s.schema, c.data); (err == nil) != c.ok {
			t.Errorf("%T with %s: got %v, want ok = %t", c.job, c.data, err, c.ok)
		}
		if err := s.decode([]byte(c.data), c.job); c.ok && err != nil {
			t.Errorf("%T with %s: %v", c.job, c.data, err)
		}
	}
}

func validate(t *testing.T, schema, data string) error {
	parse := func(text string) any {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("job.json", parse(schema)); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("job.json").Validate(parse(data))
}

func TestRestTakesExactlyTheOtherKeys(t *testing.T) {
	var got open
	s, err := dataTypeOf(&got)
	if err == nil {
		err = s.decode([]byte(`{"dir": "a", "DIR": "b", "n": 1.10}`), &got)
	}
	want := open{Dir: "a", Other: Rest{"DIR": []byte(`"b"`), "n": []byte("1.10")}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

type notAStruct string

func (notAStruct) Run(context.Context, *Run) error { return nil }

func TestUnusableJobsAreExplained(t *testing.T) {
	for want, job := range map[string]Job{
		"is not a struct": new(notAStruct),
		"unsupported type chan int": &struct {
			idle
			C chan int
		}{},
		"Other is an sdk.Rest": &struct {
			idle
			Other Rest
		}{},
	} {
		if _, err := dataTypeOf(job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
