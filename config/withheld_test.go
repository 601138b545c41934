package config

import (
	"fmt"
	"testing"
)

func parseYAML(t *testing.T, text string) *Config {
	t.Helper()
	cfg, err := Parse(&Source{Abs: "/srv/jobs.yaml", Files: []File{{Name: "jobs.yaml", Content: []byte(text)}}})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestWithheldNames(t *testing.T) {
	cfg := parseYAML(t, `
scheduler: {name: billing, timezone: UTC, wait_for: "${env:APP_URL}"}
store: {type: postgres, url: "postgres://app:${env:DB_PASS}@${env:DB_HOST:-db}/${file:name}"}
api: {listen: "127.0.0.1:7433", token: "${env:TOKEN}", read_token: "$${env:LITERAL}${env:TOKEN}"}
jobs: [{name: a, command: x, env: {KEY: "${env:KEY}"}}]`)
	if got := fmt.Sprint(WithheldNames(cfg, nil, cfg)); got != "[DB_HOST DB_PASS TOKEN]" {
		t.Errorf("got %s", got)
	}
}

func TestCommandRefersTo(t *testing.T) {
	for keys, want := range map[string]bool{
		`command: 'curl -H "Bearer $TOKEN"'`:            true,
		`command: 'echo ${TOKEN:-none}'`:                true,
		`command: 'echo $${TOKEN}'`:                     true,
		`command: "sh -c 'echo $TOKEN'"`:                true,
		`command: [bash, -ec, 'echo $TOKEN']`:           true,
		`command: [curl, "${env:TOKEN}"]`:               true,
		`command: cat, stdin: "${env:TOKEN:-none}"`:     true,
		`command: 'echo TOKEN $TOKENS \$TOKEN'`:         false,
		`command: [echo, $TOKEN]`:                       false,
		`command: cat, stdin: "$TOKEN $${env:TOKEN}"`:   false,
		`plugin: http, data: {url: "${env:TOKEN}"}`:     false,
		`plugin: other, data: {command: 'echo $TOKEN'}`: false,
	} {
		job := parseYAML(t, "jobs: [{name: a, "+keys+"}]").Jobs[0]
		if got := job.CommandRefersTo(job.Data, "TOKEN"); got != want {
			t.Errorf("%s: got %t", keys, got)
		}
	}
}

func TestAddedJobGetsNoVariableFromDefaults(t *testing.T) {
	cfg := parseYAML(t, `
api: {plugins: [exec]}
defaults: {env: {A: "${env:TOKEN}"}, shell: [env, "B=${env:TOKEN}", sh, -c], data: {c: "${env:TOKEN}"}}
jobs: []`)
	job, err := cfg.CompileJob(&JobSpec{Name: "a", Plugin: "exec", Data: []byte(`{"command": "env", "d": "${env:TOKEN}"}`)})
	if err != nil {
		t.Fatal(err)
	}
	if job.CommandRefersTo(job.Data, "TOKEN") {
		t.Error("the added job's data refers to the variable")
	}
}
