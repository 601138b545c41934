package server

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sidereal-scheduler/sidereal/client"
)

// newTrigger is a client.NewTrigger whose exclude may also be a list, as in the jobs file.
type newTrigger struct {
	client.NewTrigger
	Exclude calendarNames `json:"exclude,omitempty"`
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

func (s *Server) addTrigger(ctx context.Context, r newTrigger) (client.Result, error) {
	slices.Sort(r.Exclude)
	r.NewTrigger.Exclude = strings.Join(slices.Compact(r.Exclude), ", ")
	return s.service.AddTrigger(ctx, r.NewTrigger)
}
