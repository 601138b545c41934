package config

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// TriggerSpec is a trigger that is added at run time, with its keys as the file
// would have them. It is stored as JSON. It has inputs and no data, which could
// replace a command or a URL.
type TriggerSpec struct {
	// Name is name or group/name, and is needed.
	Name       string            `json:"name"`
	Cron       string            `json:"cron,omitempty"`
	Every      string            `json:"every,omitempty"`
	At         string            `json:"at,omitempty"`
	Start      string            `json:"start,omitempty"`
	End        string            `json:"end,omitempty"`
	Times      int64             `json:"times,omitempty"`
	Between    string            `json:"between,omitempty"`
	Days       []string          `json:"days,omitempty"`
	Timezone   string            `json:"timezone,omitempty"`
	Exclude    string            `json:"exclude,omitempty"`
	OnExcluded string            `json:"on_excluded,omitempty"`
	Misfire    string            `json:"misfire,omitempty"`
	Priority   *int              `json:"priority,omitempty"`
	Jitter     string            `json:"jitter,omitempty"`
	Inputs     map[string]string `json:"inputs,omitempty"`
}

// JobSpec is a job that is added at run time. It is stored as JSON.
type JobSpec struct {
	Name        string `json:"name"`
	Group       string `json:"group,omitempty"`
	Description string `json:"description,omitempty"`
	Plugin      string `json:"plugin"`
	// Data is a JSON object. Nothing in it is ever taken for a reference.
	Data    json.RawMessage `json:"data,omitempty"`
	Pool    string          `json:"pool,omitempty"`
	Overlap string          `json:"overlap,omitempty"`
	Timeout string          `json:"timeout,omitempty"`
	Retry   *RetrySpec      `json:"retry,omitempty"`
	Recover *bool           `json:"recover,omitempty"`
	Inputs  []string        `json:"inputs,omitempty"`
}

// RetrySpec is the retry key of a JobSpec.
type RetrySpec struct {
	Attempts   int     `json:"attempts"`
	Delay      string  `json:"delay,omitempty"`
	Multiplier float64 `json:"multiplier,omitempty"`
	MaxDelay   string  `json:"max_delay,omitempty"`
}

// form is a map as the file would have it, so that the file's code can read it.
type form []data.Field

func (f *form) set(key string, v *data.Value) {
	if v != nil {
		*f = append(*f, data.Field{Key: key, Value: v})
	}
}

func (f *form) value() *data.Value { return &data.Value{Kind: data.Map, Fields: *f} }

func quoted(text string) *data.Value { return &data.Value{Kind: data.Quoted, Text: text} }

// scalar is nil for a zero, which stands for a key that is left out.
func scalar[T comparable](value T) *data.Value {
	if value == *new(T) {
		return nil
	}
	return optional(&value)
}

func optional[T any](value *T) *data.Value {
	if value == nil {
		return nil
	}
	return quoted(fmt.Sprint(*value))
}

// scalars is nil for an empty list, which would not survive being stored.
func scalars(texts []string) *data.Value {
	if len(texts) == 0 {
		return nil
	}
	list := &data.Value{Kind: data.List}
	for _, text := range texts {
		list.Items = append(list.Items, quoted(text))
	}
	return list
}

func (s *TriggerSpec) value() *data.Value {
	var f form
	name := s.Name
	if group, rest, grouped := strings.Cut(name, "/"); grouped {
		f.set("group", quoted(group))
		name = rest
	}
	f.set("name", quoted(name))
	f.set("cron", scalar(s.Cron))
	f.set("every", scalar(s.Every))
	f.set("at", scalar(s.At))
	f.set("start", scalar(s.Start))
	f.set("end", scalar(s.End))
	f.set("times", scalar(s.Times))
	f.set("between", scalar(s.Between))
	f.set("days", scalars(s.Days))
	f.set("timezone", scalar(s.Timezone))
	f.set("exclude", scalar(s.Exclude))
	f.set("on_excluded", scalar(s.OnExcluded))
	f.set("misfire", scalar(s.Misfire))
	f.set("priority", optional(s.Priority))
	f.set("jitter", scalar(s.Jitter))
	return f.value()
}

func (s *JobSpec) value(own *data.Value) *data.Value {
	var f form
	f.set("name", scalar(s.Name))
	f.set("group", scalar(s.Group))
	f.set("description", scalar(s.Description))
	f.set("plugin", scalar(s.Plugin))
	f.set("data", own)
	f.set("pool", scalar(s.Pool))
	f.set("overlap", scalar(s.Overlap))
	f.set("timeout", scalar(s.Timeout))
	f.set("recover", optional(s.Recover))
	f.set("inputs", scalars(s.Inputs))
	if r := s.Retry; r != nil {
		var inner form
		inner.set("attempts", optional(&r.Attempts))
		inner.set("delay", scalar(r.Delay))
		inner.set("multiplier", scalar(r.Multiplier))
		inner.set("max_delay", scalar(r.MaxDelay))
		f.set("retry", inner.value())
	}
	return f.value()
}

func (c *triggerPolicy) value() *data.Value {
	var f form
	if c != nil {
		f.set("timezone", scalar(c.timezone))
		f.set("exclude", scalar(c.exclude))
		f.set("on_excluded", scalar(c.onExcluded))
		f.set("misfire", scalar(c.misfire))
		f.set("jitter", scalar(c.jitter))
	}
	return f.value()
}
