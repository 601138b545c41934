package sqlite

import (
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func TestHistoryOfSchema1IsCountedAndMayHaveBeenPruned(t *testing.T) {
	ctx := t.Context()
	path := newPath(t)
	old, err := open(ctx, path, migrations[:1])
	must(t, err)
	must(t, old.transact(ctx, beginWrite, func(w *writer) {
		w.setErr(w.db.Exec(`INSERT INTO jobs VALUES ('a', '{}');
			INSERT INTO runs SELECT column1, 'a', '', 1, column1, column1, 1, NULL, '', column1, column1, 'succeeded', '', '', 1, '', 0, NULL, 2
				FROM (VALUES (1000), (2000), (3000));
			INSERT INTO outputs VALUES (2000, zeroblob(5000))`))
	}))
	must(t, old.Close())

	l := lead(t, path)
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

// Another process may apply a migration between this one's check of the version and its transaction.
func TestAMigrationIsAppliedOnlyOnce(t *testing.T) {
	path := newPath(t)
	closedStore(t, path)
	must(t, migrator{path, migrations}.Apply(t.Context(), migrations))

	l := lead(t, path)
	expectCount(t, l, 500)
	var versions string
	must(t, l.read(t.Context(), func(c *conn) {
		versions = c.query(`SELECT group_concat(version_id) FROM ` + versionTable + ` WHERE version_id <= 2 AND is_applied`).scanText()
	}))
	if versions != "0,1,2" {
		t.Errorf("the applied versions are %s, want 0,1,2", versions)
	}
}

func TestSchema3GetsItsTriggersIndexedAndItsSuccessesCounted(t *testing.T) {
	ctx := t.Context()
	path := newPath(t)
	old, err := open(ctx, path, migrations[:3])
	must(t, err)
	must(t, old.transact(ctx, beginWrite, func(w *writer) {
		w.execScript(`INSERT INTO positions VALUES
				(1, '{"id":1,"job":"a","name":"daily","added":{"name":"daily","inputs":{"x":"\u0000"}}}'), (2, '{"id":2,"job":"a","name":"in-file"}');
			INSERT INTO runs SELECT column1, 'a', '', 1, 1, 1, 1, NULL, '', 1, 1, column2, column3, '', 1, '', 0, NULL, 2
				FROM (VALUES (1, 'failed', ''), (2, 'skipped', 'nothing-to-do'))`)
	}))
	must(t, old.Close())

	l := lead(t, path)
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
