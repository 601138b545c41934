package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNotifyDataIsCheckedUnlessADropInReplacesIt(t *testing.T) {
	builtIn, dropIn := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(dropIn, "sidereal-plugin-notify"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	listener := func(data string) string {
		return "jobs: []\nlisteners: [{name: l, events: [job.failing], plugin: notify, data: {" + data + "}}]"
	}
	for text, want := range map[string]string{
		listener(`service: slack, url: "${env:URL}"`):                  "",
		listener(`service: ntfy, url: "${env:URL}", token: t`):         "",
		listener(`service: telegram, token: "${env:T}", chat_id: -10`): "",
		listener(`service: telegram, token: "${env:T}"`):               `the service telegram needs the key "chat_id"`,
		listener(`service: pagerduty, token: t, routing_key: k`):       `the service pagerduty does not use the key "token"`,
		listener(`service: "${env:SERVICE}"`):                          "cannot choose the service",
		listener(`service: slack, url: "http://${event:error}"`):       "could send the alert to another server",
		"jobs: [{name: a, plugin: notify}]":                            "move it under listeners",
	} {
		parse := func(dir string) error {
			content := []byte(text + "\nplugins: {dir: .}")
			_, err := Parse(&Source{Abs: filepath.Join(dir, "jobs.yaml"), Files: []File{{Name: "jobs.yaml", Content: content}}})
			return err
		}
		if err := parse(builtIn); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
		if err := parse(dropIn); err != nil {
			t.Errorf("%s: with a drop-in, got %v", text, err)
		}
	}
}
