package config

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func loadWithVars(t *testing.T, defaults string, overrides ...string) (*Config, *Source, error) {
	t.Helper()
	src := &Source{Path: "jobs.yaml", Vars: map[string]Var{}, Files: []File{{
		Name: "jobs.yaml", Content: []byte("vars: {" + defaults + "}\njobs: [{name: 'a-${var:stage}', command: ./a}]\n"),
	}}}
	for _, override := range overrides {
		name, value, _ := strings.Cut(override, "=")
		src.Vars[name] = Var{Value: value, Overridden: true}
	}
	return new(Loader).LoadFrom(src)
}

func TestAStoredSourceKeepsItsVariables(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "jobs.yaml", "vars: {stage: staging}\njobs: [{name: 'a-${var:stage}', command: ./a}]\n")
	t.Setenv("SIDEREAL_VAR_STAGE", "prod")
	_, src, err := Load("jobs.yaml")
	must(t, err)
	stored, err := json.Marshal(src)
	must(t, err)

	t.Setenv("SIDEREAL_VAR_STAGE", "test")
	var restored Source
	must(t, json.Unmarshal(stored, &restored))
	cfg, err := Parse(&restored)
	must(t, err)
	if got := cfg.Jobs[0].Key; got != "a-prod" {
		t.Errorf("the job is %s, want a-prod", got)
	}
}

func TestAMisspelledOverrideIsAnError(t *testing.T) {
	_, _, err := loadWithVars(t, "stage: staging", "stgae=prod")
	const want = `jobs.yaml: --var or SIDEREAL_VAR_STGAE sets the variable "stgae", which is not declared under vars; did you mean "stage"?`
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestOnlyOverridesMakeVariablesDiffer(t *testing.T) {
	source := func(defaults string, overrides ...string) *Source {
		_, src, err := loadWithVars(t, defaults, overrides...)
		must(t, err)
		return src
	}
	plain := source("stage: staging")
	prod := source("stage: staging", "stage=prod")
	for _, c := range []struct {
		name       string
		a, b       *Source
		want       []string
		sameDigest bool
	}{
		{"an override", plain, prod, []string{"stage"}, false},
		{"a missing override", prod, plain, []string{"stage"}, false},
		{"an override that equals the default", plain, source("stage: staging", "stage=staging"), nil, true},
		{"an edited default", plain, source("stage: test"), nil, false},
		{"an override that became the default", prod, source("stage: prod"), nil, false},
		{"a new variable", source("stage: staging, region: us", "region=eu"), plain, nil, false},
	} {
		if got := c.a.DifferentVars(c.b); !slices.Equal(got, c.want) {
			t.Errorf("%s: %q differ, want %q", c.name, got, c.want)
		}
		if got := c.a.Digest() == c.b.Digest(); got != c.sameDigest {
			t.Errorf("%s: the digests are equal: %t, want %t", c.name, got, c.sameDigest)
		}
	}
}
