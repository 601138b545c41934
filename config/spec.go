package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/input"
)

// TriggerSpec is a trigger that is added at run time. Its JSON names are the keys of the jobs
// file, and it is stored as JSON. It has inputs but no data, because data could replace a command
// or a URL.
type TriggerSpec struct {
	// Name is "name" or "group/name". It is required.
	Name       string       `json:"name"`
	Cron       string       `json:"cron,omitempty"`
	Every      string       `json:"every,omitempty"`
	From       string       `json:"from,omitempty"`
	At         string       `json:"at,omitempty"`
	Start      string       `json:"start,omitempty"`
	End        string       `json:"end,omitempty"`
	Times      int64        `json:"times,omitempty"`
	Between    string       `json:"between,omitempty"`
	Days       []string     `json:"days,omitempty"`
	Timezone   string       `json:"timezone,omitempty"`
	Exclude    string       `json:"exclude,omitempty"`
	OnExcluded string       `json:"on_excluded,omitempty"`
	Misfire    string       `json:"misfire,omitempty"`
	Priority   *int         `json:"priority,omitempty"`
	Jitter     string       `json:"jitter,omitempty"`
	Inputs     input.Values `json:"inputs,omitempty"`
	// Paused pauses a new trigger. For an existing trigger, only a change of Paused pauses or resumes it.
	Paused bool `json:"paused,omitempty"`
}

// JobSpec is a job that is added at run time. Its JSON names are the keys of the jobs file, and it
// is stored as JSON. Nodes also send it to each other, so a new field changes the golden files of
// engine/cluster/wire. client.JobSpec must have the same fields.
type JobSpec struct {
	Name        string `json:"name"`
	Group       string `json:"group,omitempty"`
	Description string `json:"description,omitempty"`
	Plugin      string `json:"plugin"`
	// Data is a JSON object. References in it are not resolved.
	Data    json.RawMessage    `json:"data,omitempty"`
	Pool    string             `json:"pool,omitempty"`
	Overlap string             `json:"overlap,omitempty"`
	Timeout string             `json:"timeout,omitempty"`
	Retry   *RetrySpec         `json:"retry,omitempty"`
	Recover *bool              `json:"recover,omitempty"`
	Inputs  input.Declarations `json:"inputs,omitempty"`
	Limits  []string           `json:"limits,omitempty"`
	RunOn   map[string]string  `json:"run_on,omitempty"`

	PartitionBy string              `json:"partition_by,omitempty"`
	ForEach     map[string][]string `json:"for_each,omitempty"`
	EachNode    bool                `json:"each_node,omitempty"`

	KillGrace           string `json:"kill_grace,omitempty"`
	MaxMemory           string `json:"max_memory,omitempty"`
	ExpectSuccessWithin string `json:"expect_success_within,omitempty"`
	Paused              *bool  `json:"paused,omitempty"`

	// The job's triggers inherit the remaining keys.
	Timezone   string `json:"timezone,omitempty"`
	Exclude    string `json:"exclude,omitempty"`
	OnExcluded string `json:"on_excluded,omitempty"`
	Misfire    string `json:"misfire,omitempty"`
	Priority   *int   `json:"priority,omitempty"`
	Jitter     string `json:"jitter,omitempty"`
}

// Key returns "group/name", or the name alone. The config's defaults may add a group.
func (s *JobSpec) Key() string { return qualifiedName(s.Group, s.Name) }

// HasNewKeys reports whether the spec has a key that the first release would ignore.
func (s *JobSpec) HasNewKeys() bool {
	first := JobSpec{
		Name: s.Name, Group: s.Group, Description: s.Description, Plugin: s.Plugin, Data: s.Data, Pool: s.Pool,
		Overlap: s.Overlap, Timeout: s.Timeout, Retry: s.Retry, Recover: s.Recover, Inputs: s.Inputs,
	}
	return !reflect.DeepEqual(s, &first)
}

// RetrySpec is the retry key of a JobSpec.
type RetrySpec struct {
	Attempts   int     `json:"attempts"`
	Delay      string  `json:"delay,omitempty"`
	Multiplier float64 `json:"multiplier,omitempty"`
	MaxDelay   string  `json:"max_delay,omitempty"`
}

// toYAML converts a spec to the map that a jobs file would have, so that the same code can parse
// both. The keys are the JSON names. It leaves out zero values, which are not stored, and the
// Data and map fields, which the caller handles.
func toYAML(v reflect.Value) *data.Value {
	switch v.Kind() {
	case reflect.Pointer:
		return toYAML(v.Elem())
	case reflect.Struct:
		object := &data.Value{Kind: data.Map}
		for i := range v.NumField() {
			value := v.Field(i)
			isEmpty := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
			if !isEmpty && value.Kind() != reflect.Map && value.Type() != reflect.TypeFor[json.RawMessage]() {
				name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ",")
				addField(object, name, toYAML(value))
			}
		}
		return object
	case reflect.Slice:
		list := &data.Value{Kind: data.List}
		for _, item := range v.Seq2() {
			list.Items = append(list.Items, toYAML(item))
		}
		return list
	case reflect.String:
		return quoted(v.String())
	default:
		return quoted(fmt.Sprint(v))
	}
}

func addField(object *data.Value, key string, value *data.Value) {
	object.Fields = append(object.Fields, data.Field{Key: key, Value: value})
}

func quoted(text string) *data.Value { return &data.Value{Kind: data.Quoted, Text: text} }

// toYAML splits the name into the keys group and name.
func (s *TriggerSpec) toYAML() *data.Value {
	unnamed := *s
	unnamed.Name = ""
	unnamed.Paused = false
	object := toYAML(reflect.ValueOf(unnamed))
	if group, name, hasGroup := strings.Cut(s.Name, "/"); hasGroup {
		addField(object, "group", quoted(group))
		addField(object, "name", quoted(name))
	} else {
		addField(object, "name", quoted(s.Name))
	}
	return object
}

// toYAML converts the spec, except its inputs. jobData is the parsed form of s.Data, or nil.
func (s *JobSpec) toYAML(jobData *data.Value) *data.Value {
	withoutInputs := *s
	withoutInputs.Inputs = nil
	object := toYAML(reflect.ValueOf(withoutInputs))
	if jobData != nil {
		addField(object, "data", jobData)
	}
	if len(s.RunOn) > 0 {
		labels := &data.Value{Kind: data.Map}
		for _, name := range slices.Sorted(maps.Keys(s.RunOn)) {
			addField(labels, name, quoted(s.RunOn[name]))
		}
		addField(object, "run_on", labels)
	}
	if len(s.ForEach) > 0 {
		lists := &data.Value{Kind: data.Map}
		for _, name := range slices.Sorted(maps.Keys(s.ForEach)) {
			addField(lists, name, toYAML(reflect.ValueOf(s.ForEach[name])))
		}
		addField(object, "for_each", lists)
	}
	return object
}

func (p *triggerPolicy) toYAML() *data.Value {
	var spec TriggerSpec
	if p != nil {
		spec = TriggerSpec{Timezone: p.timezone, Exclude: p.exclude, OnExcluded: p.onExcluded, Misfire: p.misfire, Jitter: formatDuration(p.jitter)}
	}
	return toYAML(reflect.ValueOf(spec))
}

// Equal reports whether two specs are the same. An empty list or map equals a missing one, as it does once it is stored.
func (s *TriggerSpec) Equal(other *TriggerSpec) bool {
	a, b := *s, *other
	a.Days, b.Days = nil, nil
	a.Inputs, b.Inputs = nil, nil
	return reflect.DeepEqual(a, b) && slices.Equal(s.Days, other.Days) && maps.Equal(s.Inputs, other.Inputs)
}
