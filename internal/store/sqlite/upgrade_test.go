package sqlite

import (
	"testing"
	"time"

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
