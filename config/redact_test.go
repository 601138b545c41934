package config_test

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
)

func TestSyntaxErrorNearATokenDoesNotRevealIt(t *testing.T) {
	const token = "Zq81xkw0"
	for _, slip := range []string{
		"api: {token:%}", "api: {token %}", "api: {token: *%}", "api: {token: !%}", "api: {read_token: a,%}",
		"api: %", "api: {%}", "api: {token: [%]}", "store: {password %}", "store: {type: %}",
		"api: {tokens: %}", "api: {tokens: {app: %}}", "api: {tokens: {%}}", "api: {tokens: {app: {token:%}}}",
		"api: {tokens: {app: {token: a, access: %}}}", "api: {tokens: {%: {access: read}}}",
	} {
		content := strings.ReplaceAll(slip, "%", token) + "\njobs: []\n"
		_, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(content)}}})
		if err == nil || strings.Contains(err.Error(), token) {
			t.Errorf("%s: the error is %v", slip, err)
		}
	}
}

func TestTooLongNameIsRejected(t *testing.T) {
	for _, form := range []string{"jobs: [{name: %, command: x}]", "scheduler: {name: %}\njobs: []"} {
		content := strings.ReplaceAll(form, "%", strings.Repeat("n", 256))
		_, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(content)}}})
		if err == nil || !strings.Contains(err.Error(), "limit of 255 bytes") {
			t.Errorf("%s: the error is %v", form, err)
		}
	}
}
