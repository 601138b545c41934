package config_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
)

func parseTokens(tokens string) (*config.Config, error) {
	content := `api: {listen: ":1", token: main, tokens: {` + tokens + "}}\njobs: [{group: shop, name: sync, command: x}]\n"
	return config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(content)}}})
}

func TestABadTokenIsRejected(t *testing.T) {
	for tokens, want := range map[string]string{
		"a: {access: read}":                        "has no value",
		"a: {token: x}":                            "has no access level",
		"a: {token: x, access: write}":             "read, trigger or admin",
		"a: {token: x, access: read, jobs: []}":    "jobs is empty",
		"a: {token: x, access: read, jobs: }":      "jobs has no value",
		"a: {token: x, access: read, jobs: ['[']}": "malformed",
		"a: {token: x, access: read, job: b}":      "jobs",
		"a: {token: main, access: read}":           "the same as another",
		"a b: {token: x, access: read}":            "name is not valid",
	} {
		if _, err := parseTokens(tokens); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", tokens, err, want)
		}
	}
}

func TestTheVariableOfANamedTokenIsWithheld(t *testing.T) {
	cfg, err := parseTokens(`a: {token: "${env:APP}", access: read}`)
	if names := config.WithheldNames(cfg); err != nil || !slices.Equal(names, []string{"APP"}) {
		t.Errorf("got %q, %v", names, err)
	}
}

func TestAScopeThatMatchesNoJobGetsAWarning(t *testing.T) {
	cfg, err := parseTokens("a: {token: x, access: read, jobs: [shop/*, shop/sync, sync]}")
	if err != nil {
		t.Fatal(err)
	}
	if warnings := cfg.Warnings(time.Now()); len(warnings) != 1 || !strings.Contains(warnings.Error(), `jobs.yaml:1:97: "sync" matches no job`) {
		t.Errorf("got %v", warnings)
	}
}
