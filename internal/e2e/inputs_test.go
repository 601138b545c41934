//go:build linux

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sidereal-scheduler/sidereal/client"
)

const typedJobs = `api: {plugins: [exec]}
jobs:
  - name: renew
    plugin: http
    partition_by: customer
    inputs:
      customer: {type: integer, required: true}
      name: {type: string, default: a/b}
      extras: {type: array}
    data:
      url: ${env:BASE}/customers/${input:customer}/${input:name}
      json: {id: "${input:customer}", extras: "${input:extras}"}
      sign: ${env:KEY}
  - {name: as-text, after: renew, inputs: [customer, extras], command: 'echo "text $SIDEREAL_INPUT_CUSTOMER $SIDEREAL_INPUT_EXTRAS."'}
  - {name: stricter, after: renew, inputs: {customer: {type: integer, maximum: 100}}, command: "true"}
  - {name: shards, at: startup, for_each: {shard: [7]}, inputs: {shard: {type: integer, required: true}}, command: "true"}
`

func inputsOf(t testing.TB, object string) (inputs client.Inputs) {
	t.Helper()
	must(t, json.Unmarshal([]byte(object), &inputs))
	return inputs
}

func jsonOf(t testing.TB, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	must(t, err)
	return string(encoded)
}

func expectRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %q", err, cause)
	}
}

// startWebhookServer reports the path and body of each request with a valid signature. Its response repeats the key.
func (s *testDir) startWebhookServer() <-chan string {
	const key = "c2lnbmluZyBrZXkgZm9yIHRoaXMgdGVzdCBvbmx5"
	webhook, err := standardwebhooks.NewWebhook(key)
	must(s.t, err)
	requests := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := webhook.Verify(body, r.Header); err != nil {
			requests <- err.Error()
			return
		}
		requests <- r.RequestURI + " " + string(body)
		_, _ = io.WriteString(w, "the key is "+key)
	}))
	s.t.Cleanup(server.Close)
	s.env = append(s.env, "BASE="+server.URL, "KEY=whsec_"+key, "NO_PROXY=*")
	return requests
}

func TestTypedInputs(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, typedJobs)
	requests := s.startWebhookServer()
	e := s.start()
	api := s.client()
	ctx := t.Context()
	lastRun := func(job string) client.Run {
		page, err := api.Runs(ctx, client.RunsQuery{Job: job})
		must(t, err)
		return page.Runs[0]
	}

	const id = "12345678901234567890"
	const sent = "/customers/" + id + `/a%2Fb {"extras":["x",1],"id":` + id + `}`
	s.output("trigger", "renew", "--input", "customer="+id, "--input", `extras=["x", 1]`)
	equal(t, "request", receive(s, requests), sent)
	e.await(event{Job: "renew", Line: "the key is ***"})
	e.await(event{Job: "as-text", Line: "text " + id + ` ["x",1].`})
	e.await(event{Event: "run.failed", Job: "stricter", Error: "use 100 or less"})
	first := lastRun("renew")
	equal(t, "record", jsonOf(t, first.Inputs), `{"customer":`+id+`,"extras":["x",1]}`)
	equal(t, "partition", first.Partition, id)
	s.output("rerun", first.Run, "--again")
	equal(t, "rerun", receive(s, requests), sent)

	e.await(succeeded("shards"))
	equal(t, "input from for_each", jsonOf(t, lastRun("shards").Inputs), `{"shard":7}`)

	for object, cause := range map[string]string{
		`{}`:                            "requires the input customer",
		`{"customer": "42"}`:            "must be a whole number",
		`{"customer": 1, "name": ".."}`: "another path",
	} {
		_, err := api.Trigger(ctx, client.TriggerRequest{Job: "renew", Inputs: inputsOf(t, object)})
		expectRefusal(t, err, cause)
		_, err = api.AddTrigger(ctx, client.NewTrigger{Job: "renew", TriggerSpec: client.TriggerSpec{Name: "a", Every: "1h", Inputs: inputsOf(t, object)}})
		expectRefusal(t, err, cause)
	}

	// A request gets a required input from the trigger or the partition that it names.
	s.output("triggers", "add", "renew:later", "--at", "2999-01-01 00:00", "--input", "customer=42")
	page, err := api.Triggers(ctx, client.TriggersQuery{Job: "renew", Trigger: "later"})
	must(t, err)
	equal(t, "spec", jsonOf(t, page.Triggers[0].Spec.Inputs), `{"customer":42}`)
	s.output("trigger", "renew:later")
	equal(t, "with a trigger", receive(s, requests), `/customers/42/a%2Fb {"extras":null,"id":42}`)
	s.output("trigger", "renew", "--partition", "43")
	equal(t, "with a partition", receive(s, requests), `/customers/43/a%2Fb {"extras":null,"id":43}`)

	s.output("trigger", "stricter", "--input", "customer=50", "--at", "+1h")
	s.write("jobs.yaml", strings.Replace(typedJobs, "maximum: 100", "maximum: 10", 1))
	e.await(rejected("would break 1 waiting request"))

	_, err = api.AddJob(ctx, client.JobSpec{
		Name: "added", Plugin: "exec", Data: json.RawMessage(`{"command": "echo got $SIDEREAL_INPUT_ON"}`),
		Inputs: client.InputDeclarations{client.DeclareInput("on", `{"type": "boolean"}`)},
	})
	must(t, err)
	s.output("trigger", "added", "--input", "on=yes")
	e.await(event{Job: "added", Line: "got true"})
}
