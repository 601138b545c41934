package server

import (
	"reflect"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// enumsByType has the values of the API's named string types, separated by spaces. A test compares them with the
// types' constants.
var enumsByType = map[reflect.Type]string{
	reflect.TypeFor[client.RunStatus](): "queued running retrying succeeded failed cancelled interrupted missed skipped",
	reflect.TypeFor[client.Cause](): `ran nothing-to-do failed cancelled interrupted running retrying queued down standby late pool-full
		limit no-node overlap paused vetoed removed restored backlog excluded not-due added-later edit-rejected pruned upstream scheduled`,
	reflect.TypeFor[event.Reason](): `error timeout memory crash shutdown replaced operator nothing-to-do standby paused vetoed backlog
		down late pool-full limit no-node overlap removed restored upstream`,
	reflect.TypeFor[client.AfterMode](): "all any",
	reflect.TypeFor[event.Level]():      "info warn error",
	reflect.TypeFor[event.Stream]():     "stdout stderr log",
}

// enumsByField has the values of the config's keys that the API takes or returns as plain strings.
var enumsByField = map[string]string{
	"overlap":     "wait skip allow replace",
	"misfire":     "smart fire-once skip fire-all now-existing-count now-remaining-count",
	"on_excluded": "skip earlier later",
	"from":        "schedule finish",
	"store":       "sqlite postgres memory",
}

const (
	exampleTime = "2027-03-01T09:00:00Z"
	exampleRun  = "01JNB3S8W0000"
)

// fieldExamples has an example for the text fields and parameters with each name.
var fieldExamples = map[string]string{
	"job": "report", "trigger": "customer-42", "match": "customer-*", "partition": "42", "key": "order-42", "run": exampleRun,
	"event": "run.failed", "cron": "0 9 * * mon", "every": "90s", "at": "2027-03-01 09:00", "start": "2027-03-01 09:00",
	"end": "2027-12-31 18:00", "between": "09:00-17:00", "timezone": "Europe/Berlin", "jitter": "30s", "for": "2h", "timeout": "1h",
	"kill_grace": "30s", "max_memory": "500MiB", "expect_success_within": "25h", "delay": "10s", "max_delay": "10m", "plugin": "http",
}

const (
	exampleTrigger = `{"job": "report", "name": "customer-42", "cron": "0 9 * * mon", "timezone": "Europe/Berlin", "inputs": {"customer": "42"}}`
	exampleRequest = `{"job": "report", "key": "order-42", "at": "2037-03-02T09:00:00Z", "inputs": {"customer": "42"}}`
)

// routeExamples has examples of bodies. A test sends each request to a scheduler.
var routeExamples = map[string]struct{ request, reply string }{
	"GET /triggers": {reply: `{"triggers": [{"job": "report", "trigger": "customer-42", "partition": "42", "added": true, "timed": true,
		"description": "at 09:00 on Monday (Europe/Berlin)", "next_at": "2027-03-01T08:00:00Z", "spec": ` + exampleTrigger + `}],
		"next": "report:customer-42"}`},
	"POST /triggers": {exampleTrigger, `{"changed": true, "names": ["report:customer-42"]}`},
	editTriggersRoute: {
		`{"put": [` + exampleTrigger + `], "remove": [{"job": "report", "trigger": "customer-7"}]}`,
		`{"changed": true, "put": 1, "removed": 1}`,
	},
	"POST /jobs": {
		`{"name": "export", "plugin": "http", "data": {"url": "https://example.com/export"}, "timeout": "1h",
			"triggers": [{"name": "new-year", "at": "2037-01-01 03:00"}]}`,
		`{"changed": true, "names": ["export"]}`,
	},
	"POST /trigger":       {exampleRequest, `{"job": "report", "run": "` + exampleRun + `", "result": "queued"}`},
	"POST /trigger/batch": {request: `{"requests": [` + exampleRequest + `]}`},
	"POST /pause":         {`{"job": "report", "for": "2h", "reason": "database upgrade"}`, `{"changed": true, "names": ["report"], "until": "` + exampleTime + `"}`},
	"POST /resume":        {`{"job": "report"}`, `{"changed": true, "names": ["report"]}`},
	"POST /cancel":        {request: `{"job": "report", "queued": true}`},
	"POST /backfill":      {request: `{"job": "report", "from": "2020-03-01T00:00:00Z", "until": "2020-03-08T00:00:00Z", "dry_run": true}`},
	"POST /rerun":         {request: `{"job": "report", "failed": true, "since": "2020-03-01T00:00:00Z"}`},
	"POST /standby":       {request: `{"for": "30m", "reason": "network maintenance"}`},
	"POST /stop":          {request: `{"wait": true}`},
}
