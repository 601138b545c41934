package postgres

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

func TestApplicationsCannotBlockTheLeader(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	server.Superuser("postgres").Exec(t, `CREATE DATABASE ascii ENCODING 'SQL_ASCII' TEMPLATE template0`)
	db := server.Superuser("ascii")
	s := mustOpen(t, longTimeouts(db, "s"))
	ctx := t.Context()
	report := &store.Heartbeat{Session: 1, Join: true, Timeout: time.Hour, Lease: time.Hour, InboxLimit: 2}
	_, err := s.Sync(ctx, report)
	must(t, err)
	epoch, err := s.Elect(ctx, 1, time.Hour)
	must(t, err)
	jobs := []model.JobRecord{{Key: "job", InputNames: []string{"x"}}, {Key: "inbox", OnlyWatches: true}}
	must(t, s.Decide(ctx, epoch, &store.Decision{Changes: s.Encode(&model.Changes{Jobs: jobs})}))

	app := db.Connect(t)
	_, err = app.Exec(ctx, `SET client_encoding = 'SQL_ASCII'`)
	must(t, err)
	for call, why := range map[string]string{
		`schedule('s', 'job', key => E'caf\xe9')`:             "invalid byte sequence",
		`schedule('s', 'job', inputs => E'{"x": "caf\xe9"}')`: "invalid byte sequence",
		`unschedule('s', 'job', E'caf\xe9')`:                  "invalid byte sequence",
		`schedule('s', E'job:caf\xe9')`:                       "invalid byte sequence",
		`schedule('s', 'inbox')`:                              "only for a watched file",
	} {
		if _, err := app.Exec(ctx, `SELECT sidereal.`+call); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: got %v, want %q", call, err, why)
		}
	}

	db.Exec(t, `SELECT sidereal.schedule('s', 'job') FROM generate_series(1, 5)`)
	report.ToLeader = []byte(`{}`)
	report.Serial = 1
	view, err := s.Sync(ctx, report)
	must(t, err)
	if l := view.Inbox; len(l) != 2 || l[0].Kind != store.FromNode || l[1].Kind != store.FromApplication {
		t.Errorf("the node's entry is not read ahead of the applications': %+v", l)
	}
}
