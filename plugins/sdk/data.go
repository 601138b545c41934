package sdk

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"time"
)

// Rest receives the keys of the data map that match no other field. A job's struct
// allows such keys by having an exported field of this type, tagged json:"-".
type Rest map[string]json.RawMessage

// Duration is a time.Duration that is written as in "90s" or "1h30m". A plain
// time.Duration would have to be given in nanoseconds.
type Duration time.Duration

// UnmarshalText accepts the same syntax as time.ParseDuration.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a duration; write one such as 90s or 1h30m", text)
	}
	*d = Duration(parsed)
	return nil
}

// Schema describes a duration, so that an invalid one is reported with its line in the jobs file.
func (Duration) Schema() string {
	return `{"type": "string", "examples": ["90s", "1h30m"],
		"pattern": "^[-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$"}`
}

// Decode fills job, a pointer to a struct, from a data map in JSON, as [Serve]
// does for each run. A field that is still zero, and whose key is missing, gets
// its default. It is for tests.
func Decode(data []byte, job Job) error {
	s, err := dataTypeOf(job)
	if err != nil {
		return err
	}
	return s.decode(data, job)
}

// decode fills job, a pointer to the struct that s describes.
func (s *dataType) decode(data []byte, job Job) (err error) {
	if s.rest != nil {
		data, err = s.takeRest(data, job)
		if err != nil {
			return err
		}
	}
	if err := json.Unmarshal(data, job); err != nil || !s.defaults.found {
		return err
	}
	return s.defaults.apply(reflect.ValueOf(job).Elem(), data)
}

// takeRest fills job's Rest field, and returns the data for its other fields.
func (s *dataType) takeRest(data []byte, job Job) ([]byte, error) {
	// encoding/json ignores case, so it must not see a key such as "Dir" beside a field for "dir".
	field := reflect.ValueOf(job).Elem().FieldByIndex(s.rest)
	rest := maps.Clone(field.Interface().(Rest)) // A test may have set some.
	if err := json.Unmarshal(data, &rest); err != nil {
		return nil, err
	}
	known := Rest{}
	for _, key := range s.keys {
		if value, ok := rest[key]; ok {
			known[key] = value
			delete(rest, key)
		}
	}
	field.Set(reflect.ValueOf(rest))
	return json.Marshal(known)
}
