package postgres

import (
	"strings"
	"testing"
	"time"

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
