package postgres

import (
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/postgres/pgtest"
)

func TestHistoryOfSchema3IsCountedAndMayHaveBeenPruned(t *testing.T) {
	t.Parallel()
	const version = 3
	ctx := t.Context()
	db := pgtest.Start(t).NewDatabase(t)
	db.Exec(t, strings.Join(migrationStatements(migrations[:version]), ";\n"))
	db.Exec(t, `INSERT INTO sidereal.jobs VALUES ('a', 'a', '{}');
		INSERT INTO sidereal.runs SELECT 'a', n, 'a', '', 1, n, n, 1, NULL, '', n, n, 'succeeded', '', '', 1, '', 0, NULL, 2
			FROM generate_series(1000, 3000, 1000) n;
		INSERT INTO sidereal.outputs VALUES ('a', 2000, repeat('x', 5000)::bytea)`)

	l := lead(t, longTimeouts(db, "a"))
	pruned, err := l.Pruned(ctx, "a")
	must(t, err)
	if !pruned.Succeeded.Contains(time.UnixMilli(999)) || pruned.Any.Contains(time.UnixMilli(1000)) {
		t.Errorf("got %+v, want the times before the oldest record", pruned)
	}
	for _, want := range []int{3, 2} {
		must(t, l.Prune(ctx, store.Retention{MaxSize: int64(want) * 301}))
		expectCount(t, l, want)
		if output, err := l.Output(ctx, 2000); output != nil || err != nil {
			t.Errorf("%d bytes of output are left (%v)", len(output), err)
		}
	}
}

func TestSchema5GetsItsTriggersIndexedAndItsSuccessesCounted(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	db := pgtest.Start(t).NewDatabase(t)
	db.Exec(t, strings.Join(migrationStatements(migrations[:5]), ";\n"))
	db.Exec(t, `INSERT INTO sidereal.positions VALUES
			('a', 1, '{"id":1,"job":"a","name":"daily","added":{"name":"daily","inputs":{"x":"\u0000"}}}'), ('a', 2, '{"id":2,"job":"a","name":"in-file"}');
		INSERT INTO sidereal.runs SELECT 'a', column1, 'a', '', 1, 1, 1, 1, NULL, '', 1, 1, column2, column3, '', 1, '', 0, NULL, 2
			FROM (VALUES (1, 'failed', ''), (2, 'skipped', 'nothing-to-do')) v`)

	l := lead(t, longTimeouts(db, "a"))
	found, err := l.Triggers(ctx, model.TriggerName{Job: "a", Name: "daily"}, model.TriggerName{Job: "a", Name: "in-file"})
	must(t, err)
	if len(found) != 1 || found[0].ID != 1 {
		t.Errorf("found %+v, want the added trigger", found)
	}
	if snapshot, err := l.Load(ctx); err != nil || len(snapshot.Positions) != 2 {
		t.Errorf("loaded %+v (%v), want both triggers", snapshot.Positions, err)
	}
	if run, err := l.Run(ctx, 2); err != nil || run.Status != model.Skipped {
		t.Errorf("got %+v (%v), want a skipped run", run, err)
	}
	// The older failure is kept only if the run that had nothing to do is counted as a success.
	must(t, l.Prune(ctx, store.Retention{MaxRuns: 1}))
	expectCount(t, l, 2)
}
