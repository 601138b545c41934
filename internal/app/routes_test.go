package app_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

const (
	fullToken = "full-token-0123"
	readToken = "read-token-4567"
	withPort  = `api: {listen: "127.0.0.1:0", token: ` + fullToken + `, read_token: ` + readToken + "}\n"
)

type route struct {
	method, path string
	// query names its query's parameters.
	query []string
	// access is nil if the route does not declare which tokens may use it.
	access *accessRule
}

type accessRule struct {
	Level  client.Access
	Scoped bool
}

func routesOf(t *testing.T, s *site) (routes []route) {
	var document struct {
		Paths map[string]map[string]struct {
			Parameters []struct{ Name, In string }
			Access     *accessRule `json:"x-access"`
		}
	}
	_, text := send(t, s.Client, http.MethodGet, "/api/v1/openapi.json", "")
	must(t, json.Unmarshal([]byte(text), &document))
	for path, operations := range document.Paths {
		for method, operation := range operations {
			r := route{method: strings.ToUpper(method), path: path, access: operation.Access}
			for _, p := range operation.Parameters {
				if p.In == "query" {
					r.query = append(r.query, p.Name)
				}
			}
			routes = append(routes, r)
		}
	}
	if len(routes) < 30 {
		t.Fatalf("the document has only %d routes", len(routes))
	}
	return routes
}

func TestEveryRouteNeedsTheToken(t *testing.T) {
	t.Parallel()
	s := newSite(t, withPort+"jobs: []").start()
	for _, r := range routesOf(t, s) {
		path := strings.Replace(r.path, "{run}", "1000000000000", 1)
		for _, token := range []string{"", "wrong", fullToken[:len(fullToken)-1], fullToken + "x"} {
			if status, _ := send(t, s.remote(token), r.method, path, "{}"); status != http.StatusUnauthorized {
				t.Errorf("%s %s with the token %q: %d", r.method, path, token, status)
			}
		}
		status, _ := send(t, s.remote(readToken), r.method, path, "")
		if status == http.StatusUnauthorized || (status == http.StatusForbidden) != (r.method != http.MethodGet) {
			t.Errorf("%s %s with the read-only token: %d", r.method, path, status)
		}
		if r.method == http.MethodGet {
			continue
		}
		if status, _ := send(t, s.remote(fullToken), r.method, path, "{}", "Sec-Fetch-Site", "cross-site"); status != http.StatusForbidden {
			t.Errorf("%s %s from another origin: %d", r.method, path, status)
		}
	}
	if actions := s.all(client.EventAction); len(actions) > 0 {
		t.Errorf("a refused request took effect: %v", actions)
	}
	if !sure(s.remote(readToken).Status(t.Context())).ReadOnly || sure(s.remote(fullToken).Status(t.Context())).ReadOnly {
		t.Error("the status does not say which token only reads")
	}
	sure(s.remote(fullToken).Standby(t.Context(), client.StandbyRequest{}))
	if note := s.await(client.EventAction).Note; !strings.HasPrefix(note, "standby, requested from 127.0.0.1:") {
		t.Errorf("the action is on record as %q", note)
	}
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/"} {
		if status, _ := send(t, s.remote(""), http.MethodGet, path, ""); status != http.StatusOK {
			t.Errorf("%s with no token: %d", path, status)
		}
	}
}

func TestNoReplyHoldsASecret(t *testing.T) {
	t.Parallel()
	const password = `pass"word\<9>`
	const jobs = withPort + `jobs:
  - name: leaky
    description: uses ` + fullToken + `
    inputs: [text]
    cron: "0 3 * * *"
    env: {P: "${file:password}", T: ` + readToken + `, SAME: "${file:same}"}
    command: printf '%s\n' "$P" "$T" "$SIDEREAL_INPUT_TEXT"
  - {name: succeeded, command: "true"}
`
	s := newSite(t, jobs)
	s.write("password", password+"\n")
	s.write("same", "succeeded")
	s.start()
	run, printed := s.run(client.TriggerRequest{Job: "leaky", Inputs: map[string]string{"text": password}, Key: fullToken})
	if printed != "***\n***\n***\n" || run.Status != "succeeded" {
		t.Errorf("it printed %q, and ended as %+v", printed, run)
	}
	sure(s.AddTrigger(t.Context(), newTrigger("leaky", "added", map[string]string{"text": password})))
	if s.reload(jobs+"  - {name: bad, command: x, pool: "+fullToken+"}").Rejected == nil {
		t.Fatal("the bad file was taken")
	}

	var replies strings.Builder
	values := map[string]string{"job": "leaky", "first": run.Run, "last": run.Run}
	for _, r := range routesOf(t, s) {
		if r.method != http.MethodGet {
			continue
		}
		path := strings.Replace(r.path, "{run}", run.Run, 1) + "?"
		for _, name := range r.query {
			if values[name] != "" {
				path += name + "=" + values[name] + "&"
			}
		}
		status, reply := send(t, s.remote(readToken), r.method, strings.TrimSuffix(path, "&"), "")
		if status != http.StatusOK {
			t.Errorf("%s: %d %s", path, status, reply)
		}
		for _, secret := range []string{fullToken, readToken, `pass\"word`} {
			if strings.Contains(reply, secret) {
				t.Errorf("%s holds %s: %s", path, secret, reply)
			}
		}
		replies.WriteString(reply)
	}
	for _, want := range []string{`"P":"${file:password}"`, `"T":"***"`, `"inputs":{"text":"***"}`} {
		if !strings.Contains(replies.String(), want) {
			t.Errorf("no reply has %s", want)
		}
	}
	if job := sure(s.Job(t.Context(), "succeeded")); job.Job.Job != "succeeded" {
		t.Errorf("a job that is named as a secret is spelt comes back as %q", job.Job.Job)
	}
}

func TestBadRequestsAreRefusedClearly(t *testing.T) {
	t.Parallel()
	s := newSite(t, `jobs: [{name: backup, command: "true", inputs: [day]}]`).start()
	for _, c := range []struct {
		route, body string
		status      int
		phrase      string
	}{
		{"POST /trigger", `{"job":"backup"`, 400, "JSON"},
		{"POST /trigger", "{\"job\":\"backup\",\"key\":\"\xff\"}", 400, "UTF-8"},
		{"POST /trigger", `{"job":"backup","key":"` + strings.Repeat("k", 1<<20) + `"}`, 413, "1 MiB"},
		{"POST /trigger", strings.Repeat("[", 1<<19), 400, "depth"},
		{"POST /trigger", `{"job":"bakup"}`, 404, "did you mean"},
		{"POST /trigger", `{"job":"backup","inputs":{"dya":"1"}}`, 422, "did you mean"},
		{"POST /trigger", `{"job":"backup","data":{"command":"id"}}`, 422, "body.data: unexpected"},
		{"POST /trigger", `{"job":"backup","at":"soon"}`, 422, "body.at"},
		{"POST /trigger/batch", `{"requests":null}`, 422, "body.requests"},
		{"POST /triggers", `{"job":"backup","name":"t","every":"1h","data":{"command":"id"}}`, 422, "body.data: unexpected"},
		{"POST /triggers", `{"job":"backup","name":"t","cron":"61 * * * *"}`, 422, "61"},
		{"POST /triggers/batch", `{"put":[{"job":"backup","name":"t","every":"1h"},{"job":"backup","name":"u","data":{}}]}`, 422, "body.put[1].data: unexpected"},
		{"POST /triggers/batch", `{"put":[{"job":"backup","name":"t","every":"1h","times":"3"}]}`, 422, "body.put[0].times: expected integer"},
		{"POST /triggers/batch", `{"put":[{"job":"bakup","name":"t","every":"1h"}]}`, 404, "did you mean"},
		{"POST /triggers/batch", `{"put":[null]}`, 422, "body.put[0]: the job is missing"},
		{"POST /triggers/batch", `{"put":{}}`, 422, "body.put: expected array"},
		{"POST /triggers/batch", `{"puts":[]}`, 422, "body.puts: unexpected"},
		{"POST /triggers/batch", `[]`, 422, "expected an object"},
		{"POST /triggers/batch", `{"put":[`, 422, "JSON"},
		{"POST /triggers/batch", `{"put":[{}` + strings.Repeat(",{}", 9999) + `],"remove":[{}]}`, 422, "10000 items"},
		{"POST /triggers/batch", strings.Repeat(" ", 2<<20) + `{"remove":[{"job":"backup"}]}`, 422, "body.remove[0]: the trigger's name"},
		{"DELETE /triggers?job=backup", "", 422, "either trigger"},
		{"DELETE /triggers?job=backup&match=[", "", 422, "glob"},
		{"GET /triggers?match=[", "", 422, "glob"},
		{"GET /runs?key=k", "", 422, "requires job"},
		{"GET /why?job=backup&key=k", "", 404, "no request with the key"},
		{"POST /cancel", `{}`, 422, "give either run or job"},
		{"POST /cancel", `{"run":"1000000000000"}`, 404, "no run"},
		{"POST /backfill", `{"job":"backup","from":"2020-01-01T00:00:00Z","until":"2020-01-02T00:00:00Z"}`, 422, "no schedule"},
		{"DELETE /job?job=backup", "", 409, "in the file"},
		{"GET /job?job=*", "", 404, "not a glob"},
		{"GET /jobs?limit=5000", "", 422, "query.limit"},
		{"GET /jobs?colour=red", "", 422, "query.colour"},
		{"GET /runs?job=bakup", "", 404, "did you mean"},
		{"GET /runs?before=x", "", 422, "id"},
		{"GET /runs/x/follow", "", 404, "no run"},
		{"GET /events?event=[", "", 422, "glob"},
		{"GET /events?event=run.faild", "", 422, "run.faild"},
		{"GET /trigger", "", 405, "takes POST"},
		{"GET /nothing", "", 404, "openapi.json"},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		if status, reply := send(t, s.Client, method, client.Prefix+path, c.body); status != c.status || !strings.Contains(reply, c.phrase) {
			t.Errorf("%s %.60s: got %d %.200s, want %d with %q", c.route, c.body, status, reply, c.status, c.phrase)
		}
	}
	if runs := sure(s.Runs(t.Context(), client.RunsQuery{})).Runs; len(runs) > 0 {
		t.Errorf("a refused request ran: %v", runs)
	}
}
