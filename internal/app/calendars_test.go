package app_test

import (
	"net/http"
	"testing"
)

func TestAnAddedTriggerTakesOneCalendarOrAList(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
calendars: {night: {hours: ["22:00-06:00"]}, weekend: {weekdays: [sat, sun]}}
jobs: [{name: sync, command: "true"}]`).start()
	for exclude, want := range map[string]string{
		`"night"`:              "1 hour after each run ends, except on night",
		`["weekend", "night"]`: "1 hour after each run ends, except on night or weekend",
		`"night, weekend"`:     "1 hour after each run ends, except on night or weekend",
		`[]`:                   "1 hour after each run ends",
	} {
		body := `{"job": "sync", "name": "t", "every": "1h", "from": "finish", "exclude": ` + exclude + `}`
		if status, reply := send(t, s.Client, http.MethodPost, "/api/v1/triggers", body); status != http.StatusOK {
			t.Fatalf("%s: %d %s", exclude, status, reply)
		}
		if got := sure(s.Job(t.Context(), "sync")).Schedule; got != want {
			t.Errorf("with %s, it runs %s", exclude, got)
		}
	}
}
