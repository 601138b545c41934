package sqlite

import (
	"slices"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// deletingProber deletes a record as soon as a probe has found it.
type deletingProber struct {
	*conn
	id event.RunID
}

func (p deletingProber) FirstIDs(search *runsql.Search) ([]int64, error) {
	ids, err := p.conn.FirstIDs(search)
	if slices.Contains(ids, int64(p.id)) {
		p.query(`DELETE FROM runs WHERE id = ?`).Int(int64(p.id)).exec()
	}
	return ids, err
}

func TestAPageIsCompleteIfARecordIsDeletedAfterAProbe(t *testing.T) {
	const first = event.FirstRunID
	hour := func(n int) time.Time { return time.Date(2027, 1, 1, n, 0, 0, 0, time.UTC) }
	for name, c := range map[string]struct {
		oldest model.Status
		paged  bool
	}{
		"only final records":        {model.Succeeded, false},
		"only final records, paged": {model.Succeeded, true},
		"an older run in progress":  {model.Running, true},
	} {
		t.Run(name, func(t *testing.T) {
			runs := make([]model.Run, 100)
			for i := range runs {
				at := hour(i)
				runs[i] = model.Run{
					ID: first + event.RunID(i), Job: "a", Status: model.Succeeded,
					ScheduledAt: at, LastAt: at, DueAt: at, StartedAt: at, FinishedAt: at,
				}
			}
			runs[0].Status = c.oldest
			path := newPath(t)
			s := mustOpen(t, path)
			epoch, err := s.Lead(t.Context())
			must(t, err)
			must(t, s.Commit(t.Context(), epoch, &model.Changes{Runs: runs}))
			db, err := connect(t.Context(), path, "mode=rw")
			must(t, err)
			defer func() { must(t, db.close()) }()

			page, err := db.findRuns(store.RunFilter{Until: hour(20), Limit: 3, Paged: c.paged}, deletingProber{db, first + 18})
			must(t, err)
			var got []int
			for _, run := range page {
				got = append(got, int(run.ID-first))
			}
			if want := []int{19, 17, 16}; !slices.Equal(got, want) {
				t.Errorf("got the records %v, want %v", got, want)
			}
		})
	}
}
