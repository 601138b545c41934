package server

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// The types in this file are the request bodies that define triggers and jobs. In each, exclude may be a list, as in
// the jobs file.

// triggerKeys is a client.TriggerSpec.
type triggerKeys struct {
	client.TriggerSpec
	Exclude calendarNames `json:"exclude,omitempty"`
}

func (k *triggerKeys) spec() client.TriggerSpec {
	spec := k.TriggerSpec
	spec.Exclude = k.Exclude.String()
	return spec
}

// triggerDefinition is a client.NewTrigger.
type triggerDefinition struct {
	client.NewTrigger
	Exclude calendarNames `json:"exclude,omitempty"`
}

func (d *triggerDefinition) trigger() client.NewTrigger {
	trigger := d.NewTrigger
	trigger.Exclude = d.Exclude.String()
	return trigger
}

// jobDefinition is a client.JobSpec with its triggers.
type jobDefinition struct {
	config.JobSpec
	Exclude  calendarNames `json:"exclude,omitempty"`
	Triggers []triggerKeys `json:"triggers,omitempty" maxItems:"10000" doc:"Triggers to add or replace in the same commit. The job's other triggers are kept."`
}

// calendarNames is a name or a list of names in JSON.
type calendarNames []string

// Schema implements huma.SchemaProvider.
func (calendarNames) Schema(huma.Registry) *huma.Schema {
	name := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{OneOf: []*huma.Schema{name, {Type: huma.TypeArray, Items: name}}}
}

func (names *calendarNames) UnmarshalJSON(text []byte) error {
	var name string
	if json.Unmarshal(text, &name) == nil {
		*names = calendarNames{name}
		return nil
	}
	return json.Unmarshal(text, (*[]string)(names))
}

// String returns the names in the form that a spec stores.
func (names calendarNames) String() string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

func (s *Server) addTrigger(ctx context.Context, d triggerDefinition) (client.Result, error) {
	return s.service.AddTrigger(ctx, d.trigger())
}

func (s *Server) addJob(ctx context.Context, d jobDefinition) (client.Result, error) {
	spec := d.JobSpec
	spec.Exclude = d.Exclude.String()
	if err := s.Node.CheckJob(ctx, &spec); err != nil {
		return client.Result{}, cmp.Or(ctx.Err(), service.Invalidf("%s", err))
	}
	triggers := make([]client.TriggerSpec, len(d.Triggers))
	for i := range triggers {
		triggers[i] = d.Triggers[i].spec()
	}
	return s.service.AddJob(ctx, &spec, triggers...)
}
