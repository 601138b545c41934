package app_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// accessJobs has a token for each access level, with and without a scope. Everything that a scoped token must not see
// has "theirs" in its name.
const accessJobs = `api:
  listen: "127.0.0.1:0"
  plugins: [exec]
  tokens:
    reader: {token: token-for-read, access: read}
    app: {token: token-for-trigger, access: trigger}
    operator: {token: token-for-admin, access: admin}
    own-reader: {token: scoped-token-read, access: read, jobs: ["own-?*"]}
    own-app: {token: scoped-token-trigger, access: trigger, jobs: ["own-?*"]}
    own-operator: {token: scoped-token-admin, access: admin, jobs: ["own-?*"]}
thread_pools: {shared: {size: 1}}
limits: {lock: 1}
calendars: {closed: {dates: [2020-12-24]}}
listeners: [{name: own-theirs, events: [job.failing], command: echo theirs}]
jobs:
  - {name: own-job, command: echo mine, cron: "0 3 * * *", exclude: closed}
  - {name: own-blocked, command: "true", pool: shared}
  - {name: own-locked, command: "true", limits: [lock]}
  - {name: theirs, command: echo theirs; false, cron: "0 3 * * *", exclude: closed}
  - {name: theirs-long, command: sleep 600, pool: shared, limits: [lock]}
`

var accessLevels = []client.Access{client.AccessRead, client.AccessTrigger, client.AccessAdmin}

// routeProbes has requests for each route, as a query or a body. JOB and RUN stand for a job and one of its runs.
// A route that is missing here fails the test.
var routeProbes = map[string]struct {
	accessRule
	requests []string
}{
	"GET /status":            {accessRule{"read", true}, []string{""}},
	"GET /jobs":              {accessRule{"read", true}, []string{"", "job=JOB", "job=*", "search=s", "only=failing", "only=running", "limit=1"}},
	"GET /job":               {accessRule{"read", true}, []string{"job=JOB", "job=own-blocked", "job=own-locked", "job=own-theirz", "job=own-t*", "job=*"}},
	"GET /partitions":        {accessRule{"read", true}, []string{"job=JOB"}},
	"GET /state":             {accessRule{"read", true}, []string{"job=JOB"}},
	"GET /triggers":          {accessRule{"read", true}, []string{"", "job=JOB"}},
	"GET /timeline":          {accessRule{"read", true}, []string{"", "job=JOB"}},
	"GET /chain":             {accessRule{"read", true}, []string{"job=JOB"}},
	"GET /why":               {accessRule{"read", true}, []string{"job=JOB", "job=own-blocked", "job=own-locked", "job=own-missing", "job=JOB&run=RUN"}},
	"GET /runs":              {accessRule{"read", true}, []string{"", "job=JOB", "status=failed", "job=own-theirz", "limit=1"}},
	"GET /runs/{run}":        {accessRule{"read", true}, []string{""}},
	"GET /runs/{run}/output": {accessRule{"read", true}, []string{""}},
	"GET /runs/{run}/follow": {accessRule{"read", true}, []string{""}},
	"GET /backfill":          {accessRule{"read", true}, []string{"job=JOB&first=RUN&last=RUN"}},
	"GET /audit":             {accessRule{"read", true}, []string{"", "job=JOB"}},
	"GET /events":            {accessRule{"read", true}, []string{""}},
	"GET /openapi.json":      {accessRule{"read", true}, []string{""}},
	"GET /calendars":         {accessRule{"read", false}, []string{""}},
	"GET /pools":             {accessRule{"read", false}, []string{""}},
	"GET /plugins":           {accessRule{"read", false}, []string{""}},
	"GET /config":            {accessRule{"read", false}, []string{""}},

	"POST /trigger":       {accessRule{"trigger", true}, []string{`{"job": "JOB"}`, `{"job": "JOB", "key": "queued"}`}},
	"POST /trigger/batch": {accessRule{"trigger", true}, []string{`{"requests": [{"job": "JOB"}, {"job": "own-job"}]}`}},

	"POST /pause":  {accessRule{"admin", true}, []string{`{"job": "JOB"}`, `{"job": "*"}`, `{"job": "own-?*"}`, `{"job": "*", "trigger": "*"}`}},
	"POST /resume": {accessRule{"admin", true}, []string{`{"job": "JOB"}`, `{"job": "*"}`, `{"job": "own-?*"}`}},
	"POST /cancel": {accessRule{"admin", true}, []string{
		`{"job": "JOB"}`, `{"run": "RUN"}`, `{"job": "JOB", "key": "queued"}`, `{"job": "JOB", "queued": true}`, `{"job": "JOB", "orphaned": true}`,
	}},
	"POST /backfill": {accessRule{"admin", true}, []string{`{"job": "JOB", "from": "2020-01-01T00:00:00Z", "until": "2020-01-02T00:00:00Z", "again": true}`}},
	"POST /rerun":    {accessRule{"admin", true}, []string{`{"run": "RUN", "again": true}`, `{"job": "JOB", "failed": true, "since": "2020-01-01T00:00:00Z"}`}},
	"POST /triggers/batch": {accessRule{"admin", true}, []string{
		`{"put": [{"job": "JOB", "name": "new", "cron": "0 4 * * *"}]}`, `{"remove": [{"job": "JOB", "trigger": "added"}]}`,
	}},

	"POST /triggers":   {accessRule{"admin", true}, []string{`{"job": "JOB", "name": "new", "cron": "0 4 * * *"}`}},
	"DELETE /triggers": {accessRule{"admin", true}, []string{"job=JOB&trigger=added", "job=JOB&match=add*"}},
	"DELETE /state":    {accessRule{"admin", true}, []string{"job=JOB"}},
	"DELETE /job":      {accessRule{"admin", true}, []string{"job=JOB-added"}},
	"POST /jobs":       {accessRule{"admin", false}, []string{`{"name": "own-new", "plugin": "exec", "data": {"command": "true"}}`}},
	"POST /standby":    {accessRule{"admin", false}, []string{"{}"}},
	"POST /reload":     {accessRule{"admin", false}, []string{""}},
	"POST /stop":       {accessRule{"admin", false}, []string{"{}"}},
}

func (r route) name() string { return r.method + " " + strings.TrimPrefix(r.path, client.Prefix) }

func (r route) send(t *testing.T, c *client.Client, request, job, run string) (status int, reply string) {
	t.Helper()
	replacer := strings.NewReplacer("JOB", job, "RUN", run, "{run}", run)
	path, request := replacer.Replace(r.path), replacer.Replace(request)
	if r.method == http.MethodPost {
		return send(t, c, r.method, path, request)
	}
	return send(t, c, r.method, strings.TrimSuffix(path+"?"+request, "?"), "")
}

func TestEveryRouteEnforcesItsAccessLevel(t *testing.T) {
	t.Parallel()
	s := newSite(t, accessJobs).start()
	for _, r := range routesOf(t, s) {
		want := routeProbes[r.name()].accessRule
		if r.access == nil || *r.access != want {
			t.Errorf("%s declares %+v; give it a row in the server's accessRules, and the same in routeProbes", r.name(), r.access)
			continue
		}
		for i, level := range accessLevels {
			for prefix, scoped := range map[string]bool{"token-for-": false, "scoped-token-": true} {
				allowed := i >= slices.Index(accessLevels, want.Level) && (want.Scoped || !scoped)
				// The unknown parameter keeps a request that is allowed from taking effect.
				path := strings.Replace(r.path, "{run}", "1000000000000", 1) + "?unknown=1"
				wantStatus := map[bool]int{true: http.StatusUnprocessableEntity, false: http.StatusForbidden}[allowed]
				if status, reply := send(t, s.remote(prefix+string(level)), r.method, path, "{}"); status != wantStatus {
					t.Errorf("%s with %s%s: got %d %s, want %d", r.name(), prefix, level, status, reply, wantStatus)
				}
			}
		}
	}
	for token, want := range map[string]int{"": http.StatusUnauthorized, "scoped-token-admin": http.StatusForbidden, "token-for-read": http.StatusOK} {
		if status, _ := send(t, s.remote(token), http.MethodGet, "/metrics", ""); status != want {
			t.Errorf("/metrics with %q: got %d, want %d", token, status, want)
		}
	}
}

// fillAccessSite gives each job of accessJobs some work, and returns a finished run of each.
func fillAccessSite(s *site) (runs map[string]string) {
	ctx := s.t.Context()
	runs = map[string]string{}
	for _, job := range []string{"own-job", "theirs"} {
		run, _ := s.run(client.TriggerRequest{Job: job})
		runs[job] = run.Run
		sure(s.Trigger(ctx, client.TriggerRequest{Job: job, Key: "queued", At: time.Now().Add(time.Hour)}))
		sure(s.AddTrigger(ctx, newTrigger(job, "added", nil)))
		sure(s.AddJob(ctx, client.JobSpec{Name: job + "-added", Plugin: "exec", Data: []byte(`{"command": "true"}`)}))
	}
	listenerRun := sure(s.Runs(ctx, client.RunsQuery{Job: "own-theirs"})).Runs[0].Run
	s.follow(listenerRun, 0)
	runs["own-theirs"] = listenerRun
	sure(s.Trigger(ctx, client.TriggerRequest{Job: "theirs-long"}))
	for _, job := range []string{"own-blocked", "own-locked"} {
		sure(s.Trigger(ctx, client.TriggerRequest{Job: job}))
		sure(s.AddTrigger(ctx, client.NewTrigger{Job: job, TriggerSpec: client.TriggerSpec{Name: "often", Every: "50ms"}}))
		eventually(s.t, "a record names the job that blocks "+job, func() bool {
			records := sure(s.Runs(ctx, client.RunsQuery{Job: job})).Runs
			return slices.ContainsFunc(records, func(r client.Run) bool { return strings.Contains(r.Error, "theirs") })
		})
	}
	if s.reload(accessJobs+"  - {name: bad, command: x, pool: theirs}").Rejected == nil {
		s.t.Fatal("the bad file was taken")
	}
	return runs
}

func TestAScopedTokenNeitherReadsNorChangesAnotherJob(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, "scheduler: {misfire_threshold: 100ms}\n"+accessJobs).start()
	runs := fillAccessSite(s)
	scoped := s.remote("scoped-token-admin")
	stream := openEvents(t, scoped)

	status := sure(scoped.Status(ctx))
	if want := (client.Counts{Jobs: 4, Queued: 3}); status.Counts != want || status.Access != client.AccessAdmin || len(status.Scope) != 1 {
		t.Errorf("the status has %+v, %s and %q", status.Counts, status.Access, status.Scope)
	}
	if page := sure(scoped.Jobs(ctx, client.JobsQuery{Limit: 1})); page.Total != 4 {
		t.Errorf("the listing counts %d jobs", page.Total)
	}
	if plan := sure(scoped.Rerun(ctx, client.RerunRequest{Run: runs["own-job"], Again: true, DryRun: true})); len(plan.Runs) != 1 {
		t.Errorf("the token cannot rerun its own job: %+v", plan)
	}
	for _, r := range routesOf(t, s) {
		for _, request := range routeProbes[r.name()].requests {
			for job, run := range runs {
				probeScope(t, scoped, r, request, job, run)
			}
		}
	}

	for _, e := range sure(s.Audit(ctx, client.AuditQuery{Limit: 1000})).Entries {
		if strings.HasPrefix(e.Actor, "token ") && (!strings.HasPrefix(e.Job, "own-") || e.Job == "own-theirs") {
			t.Errorf("the token has changed another job: %+v", e)
		}
	}
	// Narrowing the token's scope ends its stream.
	s.run(client.TriggerRequest{Job: "theirs"})
	s.reload(strings.ReplaceAll(accessJobs, `"own-?*"`, "own-job"))
	events := string(sure(io.ReadAll(stream)))
	if strings.Contains(events, "theirs") || !strings.Contains(events, `"job":"own-job"`) {
		t.Errorf("the stream has %s", events)
	}
}

// probeScope sends one request about a job, and checks that the reply reveals nothing about the other jobs.
func probeScope(t *testing.T, scoped *client.Client, r route, request, job, run string) {
	t.Helper()
	status, reply := r.send(t, scoped, request, job, run)
	what := fmt.Sprintf("%s %s for %s: %d %.600s", r.name(), request, job, status, reply)
	// Two replies repeat a key that the caller sent.
	withoutEcho := strings.NewReplacer(`{"job":"`+job+`","result":"refused"`, "", "own-theirs-added", "")
	if strings.Contains(withoutEcho.Replace(reply), "theirs") {
		t.Errorf("the reply names another job: %s", what)
	}
	if !strings.Contains(r.path+request, "{run}") && !strings.Contains(request, "JOB") && !strings.Contains(request, "RUN") {
		return
	}
	if job == "own-job" {
		if status == http.StatusForbidden || r.method == http.MethodGet && status != http.StatusOK {
			t.Errorf("the token cannot use its own job: %s", what)
		}
		return
	}
	// The reply must be the same as for a job and a run that do not exist. Only the timeline has the current time.
	const noRun = "1000000000000"
	if job == "theirs" && r.name() != "GET /timeline" && r.name() != "POST /trigger/batch" {
		_, unknown := r.send(t, scoped, request, "nothing", noRun)
		if strings.ReplaceAll(reply, run, noRun) != unknown {
			t.Errorf("the reply differs from %s: %s", unknown, what)
		}
	}
}

// openEvents returns once the stream is subscribed.
func openEvents(t *testing.T, c *client.Client) io.Reader {
	req := sure(http.NewRequestWithContext(t.Context(), http.MethodGet, c.URL+client.Prefix+"/events?event=*", nil))
	req.Header.Set("Authorization", "Bearer "+c.Token)
	resp, err := c.HTTP.Do(req)
	must(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	return bufio.NewReader(resp.Body)
}

func TestATriggerTokenDoesNotOverrideAPause(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, accessJobs).start()
	job := client.Selection{Job: "own-job"}
	sure(s.Pause(ctx, job))
	request := client.TriggerRequest{Job: job.Job}
	waiting := []string{
		sure(s.remote("token-for-trigger").Trigger(ctx, request)).Run,
		sure(s.remote("scoped-token-trigger").TriggerMany(ctx, []client.TriggerRequest{request})).Results[0].Run,
	}
	s.follow(sure(s.remote("scoped-token-admin").Trigger(ctx, request)).Run, 0)
	for _, run := range waiting {
		if why := sure(s.Why(ctx, client.WhyQuery{Job: job.Job, Run: run})); why.Cause != client.CausePaused {
			t.Errorf("during the pause: %s", why.Summary)
		}
	}
	sure(s.Resume(ctx, job))
	for _, run := range waiting {
		if record, _ := s.follow(run, 0); record.Status != client.Succeeded {
			t.Errorf("after the pause, the run is %s", record.Status)
		}
	}
}

func TestAScopedTokenReadsOnlyWhyAVetoListenerStoppedItsRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, `api: {listen: "127.0.0.1:0", tokens: {app: {token: scoped-token, access: trigger, jobs: own*}}}
listeners:
  - {name: own-first, veto: true, command: echo theirs}
  - {name: own-second, veto: true, command: 'echo checking; echo the cause; exit "${SIDEREAL_JOB#own-}"'}
jobs:
  - {name: own-0, command: echo mine}
  - {name: own-99, command: echo mine}
  - {name: own-1, command: echo mine}
  - {name: theirs, after: own-0, command: echo theirs}
`).start()
	scoped := s.remote("scoped-token")
	for _, test := range []struct{ job, wantError, wantOutput string }{
		{"own-0", "", "mine"},
		{"own-99", "vetoed by own-second: exit status 99: the cause", ""},
		{"own-1", "the veto listener own-second failed: exit status 1: the cause", "checking,the cause"},
	} {
		run, _ := s.run(client.TriggerRequest{Job: test.job})
		output := sure(scoped.Output(t.Context(), run.Run, 0))
		var lines []string
		for _, line := range output.Lines {
			lines = append(lines, line.Line)
		}
		if got := strings.Join(lines, ","); got != test.wantOutput || output.Run.Error != test.wantError {
			t.Errorf("%s has the output %q and the error %q", test.job, got, output.Run.Error)
		}
	}
	followed := sure(s.Runs(t.Context(), client.RunsQuery{Job: "theirs"})).Runs[0]
	refused(t, errorOf(scoped.Run(t.Context(), followed.Run)), http.StatusNotFound, "no run")
}

func TestAScopedTokenPagesThroughItsHistory(t *testing.T) {
	t.Parallel()
	// A small scope is read job by job, and a large one by filtering all history.
	for _, jobs := range []int{3, 120} {
		file := `api: {listen: "127.0.0.1:0", tokens: {a: {token: scoped-token, access: read, jobs: own*}}}` + "\njobs:\n"
		var requests []client.TriggerRequest
		for i := range 2 * jobs {
			name := fmt.Sprint([]string{"own", "theirs"}[i%2], i)
			file += "- {name: " + name + ", command: x}\n"
			requests = append(requests, client.TriggerRequest{Job: name, At: time.Now().Add(time.Hour)})
		}
		s := newSite(t, file).start()
		var want, got []string
		for _, result := range slices.Backward(sure(s.TriggerMany(t.Context(), slices.Repeat(requests, 2))).Results) {
			if strings.HasPrefix(result.Job, "own") {
				want = append(want, result.Run)
			}
		}
		query := client.RunsQuery{Limit: jobs - 1}
		for more := true; more; more = query.Before != "" {
			page := sure(s.remote("scoped-token").Runs(t.Context(), query))
			for _, run := range page.Runs {
				got = append(got, run.Run)
			}
			query.Before = page.Next
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %d jobs, got the runs %v, want %v", jobs, got, want)
		}
	}
}

func TestNamedTokensAreReloaded(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	file := func(access string) string {
		return `api: {listen: "127.0.0.1:0", token: ` + fullToken + `, tokens: {app: {token: "${file:token}", access: ` + access + "}}}\n" +
			`jobs: [{name: a, command: "true"}]`
	}
	s := newSite(t, file("read"))
	s.write("token", "named-token")
	s.start()
	request := client.TriggerRequest{Job: "a"}
	refused(t, errorOf(s.remote("named-token").Trigger(ctx, request)), http.StatusForbidden, "needs trigger access")
	s.reload(file("trigger"))
	sure(s.remote("named-token").Trigger(ctx, request))
	entries := sure(s.Audit(ctx, client.AuditQuery{})).Entries
	if entries[0].Actor != "token app from 127.0.0.1" {
		t.Errorf("the newest entry is %+v", entries[0])
	}
	if !slices.ContainsFunc(entries, func(e client.AuditEntry) bool { return slices.Equal(e.Keys, []string{"api.tokens.app.access"}) }) {
		t.Errorf("the edit is not in %+v", entries)
	}

	// The application must not get the access of api.token by having the same value.
	s.write("token", fullToken)
	if e := s.await(event.SchedulerError); !strings.Contains(e.Error, "api.tokens.app.token is the same as api.token") {
		t.Errorf("the error is %q", e.Error)
	}
	refused(t, errorOf(s.remote(fullToken).Status(ctx)), http.StatusUnauthorized, "token")
}
