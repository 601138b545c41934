package sdk

import (
	"encoding/json"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"
)

type scalarDefaults struct {
	idle
	Text     string         `json:"text" jsonschema:"minLength=0,default=a\\,b=c"`
	Digits   string         `json:"digits" jsonschema:"default=10"`
	Count    int            `json:"count" jsonschema:"default=3,minimum=0"`
	Big      uint64         `json:"big,string" jsonschema:"default=18446744073709551615"`
	Ratio    float64        `json:"ratio" jsonschema:"default=0.5"`
	On       bool           `json:"on" jsonschema:"default=true"`
	Pointer  *int           `json:"pointer" jsonschema:"default=7"`
	Wait     Duration       `json:"wait" jsonschema:"default=90s"`
	Plain    time.Duration  `json:"plain" jsonschema:"default=2s"`
	Since    time.Time      `json:"since" jsonschema:"default=2027-03-01T09:00:00Z"`
	Peer     net.IP         `json:"peer" jsonschema:"default=::1"`
	Names    []string       `json:"names" jsonschema:"default=a"`
	Ports    []int          `json:"ports" jsonschema:"default=80,default=443"`
	Limits   map[string]int `json:"limits" jsonschema:"default={\"a\":1\\,\"b\":2}"`
	Anything any            `json:"anything" jsonschema:"default=auto"`
	Untagged string         `jsonschema:"default=x"`
}

func decoded[T any, P interface {
	*T
	Job
}](t *testing.T, data string) T {
	t.Helper()
	var job T
	if err := Decode([]byte(data), P(&job)); err != nil {
		t.Fatal(err)
	}
	return job
}

func TestDefaultsFillMissingKeys(t *testing.T) {
	want := scalarDefaults{
		Text: "a,b=c", Digits: "10", Count: 3, Big: 1<<64 - 1, Ratio: 0.5, On: true, Pointer: new(7),
		Wait: Duration(90 * time.Second), Plain: 2 * time.Second, Since: time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC), Peer: net.IPv6loopback,
		Names: []string{"a"}, Ports: []int{80, 443}, Limits: map[string]int{"a": 1, "b": 2}, Anything: "auto", Untagged: "x",
	}
	if got := decoded[scalarDefaults](t, `{}`); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAnExplicitZeroWinsOverTheDefault(t *testing.T) {
	got := decoded[scalarDefaults](t, `{"text": "", "digits": "", "count": 0, "big": "0", "ratio": 0, "on": false, "pointer": null,
		"wait": "0", "plain": 0, "since": "0001-01-01T00:00:00Z", "peer": "", "names": [], "ports": [], "limits": {}, "anything": null, "Untagged": ""}`)
	if want := (scalarDefaults{Names: []string{}, Ports: []int{}, Limits: map[string]int{}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

type endpoint struct {
	Port int `json:"port" jsonschema:"default=80"`
}

type Embedded struct {
	Level int `json:"level" jsonschema:"default=2"`
}

type nestedDefaults struct {
	idle
	endpoint
	*Embedded
	Main     endpoint         `json:"main"`
	Optional *endpoint        `json:"optional,omitempty"`
	List     []endpoint       `json:"list,omitempty"`
	ByID     map[int]endpoint `json:"by_id,omitempty"`
	Next     *nestedDefaults  `json:"next,omitempty"`
	Other    Rest             `json:"-"`
}

func TestDefaultsInNestedStructs(t *testing.T) {
	const top = `{"port":80,"level":2,"main":{"port":80}`
	for data, want := range map[string]string{
		`{}`:          top + `}`,
		`{"PORT": 1}`: top + `}`,
		`{"port": 0, "level": 0, "main": {"port": 0}}`: `{"port":0,"level":0,"main":{"port":0}}`,
		`{"optional": {}}`:                       top + `,"optional":{"port":80}}`,
		`{"list": [{}, {"port": 0}]}`:            top + `,"list":[{"port":80},{"port":0}]}`,
		`{"by_id": {"1": {}, "2": {"port": 0}}}`: top + `,"by_id":{"1":{"port":80},"2":{"port":0}}}`,
		`{"next": {}}`:                           top + `,"next":` + top + `}}`,
	} {
		if got, err := json.Marshal(decoded[nestedDefaults](t, data)); err != nil || string(got) != want {
			t.Errorf("%s gives %s (%v)", data, got, err)
		}
	}
}

func TestAnInvalidDefaultIsRefused(t *testing.T) {
	for want, job := range map[string]Job{
		"Count is not a valid int": &struct {
			idle
			Count int `jsonschema:"default=many"`
		}{},
		`"90" is not a duration`: &struct {
			idle
			Wait Duration `jsonschema:"default=90"`
		}{},
		"Ports is not a valid []int": &struct {
			idle
			Ports []int `jsonschema:"default=80,default=http"`
		}{},
		"it has 2 values": &struct {
			idle
			Name string `jsonschema:"default=a,default=b"`
		}{},
	} {
		if _, err := SchemaOf(job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
