package sqlite

import (
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/store"
)

func TestHistoryOfSchema1IsCountedAndMayHaveBeenPruned(t *testing.T) {
	ctx, path := t.Context(), newPath(t)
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
