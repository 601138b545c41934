package app_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestOnlyAnAdminCanReadALiteralSigningKey(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	const key = "MDEyMzQ1Njc4OWFiY2RlZg=="
	s := newSite(t, `api: {listen: "127.0.0.1:0", token: token-of-the-admin, read_token: token-of-the-reader, plugins: [http]}
jobs:
  - {name: file, plugin: http, data: {url: "http://127.0.0.1:1/", sign: [whsec_`+key+`, "${env:PATH}"]}}
`).start()
	spec := client.JobSpec{Name: "added", Plugin: "http", Data: json.RawMessage(`{"url":"http://127.0.0.1:1/","sign":"` + key + `"}`)}
	sure(s.AddJob(ctx, spec))

	reader := s.remote("token-of-the-reader")
	for job, want := range map[string]string{"file": `"sign":["***","${env:PATH}"]`, "added": `"sign":"***"`} {
		if _, reply := send(t, reader, http.MethodGet, "/api/v1/job?job="+job, ""); strings.Contains(reply, key) || !strings.Contains(reply, want) {
			t.Errorf("a reader gets %s", reply)
		}
	}
	refused(t, errorOf(s.AddJob(ctx, *sure(reader.Job(ctx, "added")).Spec)), http.StatusUnprocessableEntity, "masked")
	for _, admin := range []*client.Client{s.Client, s.remote("token-of-the-admin")} {
		if sure(admin.AddJob(ctx, *sure(admin.Job(ctx, "added")).Spec)).Changed {
			t.Error("posting the job again changed it")
		}
	}
}

func TestAnAdminCanPostASpecAgainThatHasTheTextOfASecret(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, `api: {listen: "127.0.0.1:0", token: token-of-the-admin, read_token: token-of-the-reader}
jobs: [{name: job, command: 'true', inputs: [region], env: {REGION: "${file:region}"}}]
`)
	s.write("region", "eu-west-1")
	s.start().addPaged("job", 0, client.TriggerSpec{Name: "z", Cron: "@yearly", Inputs: client.Inputs{"region": "eu-west-1"}})

	for token, want := range map[string]string{"token-of-the-admin": "eu-west-1", "token-of-the-reader": "***"} {
		trigger := sure(s.remote(token).Triggers(ctx, client.TriggersQuery{})).Triggers[0]
		if trigger.Inputs["region"] != "***" || trigger.Spec.Inputs["region"] != want {
			t.Errorf("%s gets %v, and %v in the spec", token, trigger.Inputs, trigger.Spec.Inputs)
		}
	}
}
