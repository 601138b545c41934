package client_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
)

// jsonFields lists a struct's JSON keys with their types, including those of nested structs.
func jsonFields(t reflect.Type) (fields []string) {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		if field.Type.Kind() == reflect.Pointer && field.Type.Elem().Kind() == reflect.Struct {
			for _, nested := range jsonFields(field.Type.Elem()) {
				fields = append(fields, tag+": "+nested)
			}
		} else {
			fields = append(fields, tag+": "+field.Type.String())
		}
	}
	return fields
}

// The client has its own copy of the type, so that it does not depend on the config parser.
func TestJobSpecHasTheFieldsThatTheServerReads(t *testing.T) {
	got := jsonFields(reflect.TypeFor[client.JobSpec]())
	want := jsonFields(reflect.TypeFor[config.JobSpec]())
	if !slices.Equal(got, want) {
		t.Errorf("client.JobSpec has\n%q\nand config.JobSpec has\n%q", got, want)
	}
}
