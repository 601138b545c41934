package sqlite

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// A transaction of Prune ends after so many steps or so long, whichever is
// first. A step reads one page of rows, or deletes one record.
const (
	pruneSteps = 1000
	pruneTime  = 2 * time.Millisecond
	prunePage  = 500
)

// Prune deletes the records that keep does not cover. The first call counts
// them all. Later ones look only at the jobs that have gained a final record,
// lost their state or had one expire.
func (s *Store) Prune(ctx context.Context, keep engine.Retention) error {
	p := pruning{keep: keep, before: runsql.Bound(keep.Before)}
	for more := true; more; {
		err := s.transact(ctx, writing, func(w *writer) {
			p.resume(w)
			began := time.Now()
			for i := 0; more && w.err == nil && i < pruneSteps && time.Since(began) < pruneTime; i++ {
				more = p.step()
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pruning is one call of Prune. What it has left to do is in the census, so it
// can be given up between any two transactions.
type pruning struct {
	keep   engine.Retention
	before int64

	*writer
	of    *census // The one that the fields below are about.
	swept bool
	left  int // Tallies to trim. Those that commits touch meanwhile can wait.
}

func (p *pruning) resume(w *writer) {
	if version := w.query(`PRAGMA data_version`).scanInt(); version != w.census.dataVersion {
		w.census = newCensus(version)
	}
	if p.writer = w; p.of != w.census {
		p.of, p.swept = w.census, false
	}
	w.census.retain(p.keep, p.before)
}

// step reports whether there may be more to do.
func (p *pruning) step() bool {
	c := p.census
	switch {
	case !c.complete:
		p.countPage()
	case !p.swept:
		p.swept = !p.sweepPage() && !p.expireKeys()
		p.left = len(c.touched)
	case p.left == 0 || len(c.touched) == 0:
		return false
	case !p.trimOne(c.touched[0]):
		t := c.touched[0]
		c.touched[0], c.touched, t.touched = nil, c.touched[1:], false
		p.left--
		if t.count == 0 {
			delete(c.tallies, t.job)
		}
	}
	return true
}

// countPage counts a page of one job's records, and after its last moves to the next job.
func (p *pruning) countPage() {
	const (
		final = ` FROM runs INDEXED BY final_by_job WHERE stage = 2 AND `
		rest  = final + `job = ?1 AND id > ?2`
	)
	c := p.census
	job, after := c.counted.job, int64(c.counted.id)
	// A page that has a last row is full, and needs no count.
	for row := range p.query(`SELECT id` + rest + ` ORDER BY id LIMIT 1 OFFSET ?3`).text(job).int(after).int(prunePage - 1).rows() {
		c.counted.id = event.RunID(row.ColumnInt64(0))
		c.tally(job).count += prunePage
		return
	}
	if n := p.query(`SELECT count(*)` + rest).text(job).int(after).scanInt(); n > 0 {
		c.tally(job).count += int(n)
	}
	c.complete = true
	for row := range p.query(`SELECT job` + final + `job > ?1 ORDER BY job LIMIT 1`).text(job).rows() {
		c.counted, c.complete = place{row.ColumnText(0), math.MinInt64}, false
	}
}

// expireKeys deletes a page of old keys, and reports whether it found any.
func (p *pruning) expireKeys() bool {
	return p.query(`DELETE FROM keys WHERE (job, key) IN (SELECT job, key FROM keys WHERE finished_at < ? LIMIT ?)`).
		int(p.before).int(prunePage).exec()
}

// sweepPage hands newly expired records to their tallies, and reports whether it found any.
func (p *pruning) sweepPage() bool {
	const (
		expired = `SELECT finished_at, id, job FROM runs INDEXED BY final_by_time WHERE stage = 2 AND finished_at < ?3 AND `
		query   = expired + `finished_at = ?1 AND id > ?2 UNION ALL ` + expired + `finished_at > ?1 ORDER BY finished_at, id LIMIT ?4`
	)
	c := p.census
	from := c.swept
	for row := range p.query(query).int(from.at).int(int64(from.id)).int(p.before).int(prunePage).rows() {
		c.swept = finish{row.ColumnInt64(0), event.RunID(row.ColumnInt64(1))}
		t := c.tally(row.ColumnText(2))
		t.expired = append(t.expired, c.swept.id)
	}
	return c.swept != from
}

// trimOne deals with one record of a job, and reports whether it found one.
func (p *pruning) trimOne(t *tally) bool {
	if p.keep.MaxRuns > 0 && t.count > p.keep.MaxRuns {
		p.query(`DELETE FROM runs WHERE id = (SELECT min(id) FROM runs INDEXED BY final_by_job WHERE stage = 2 AND job = ?)`).
			text(t.job).exec()
		t.count--
		return true
	}
	if len(t.expired)+len(t.spared) == 0 {
		return false
	}
	id, found := t.takeExpired(p.firstSpared(t))
	// The record may have been replaced, or Before moved back, since it was listed.
	if found && p.query(`DELETE FROM runs WHERE id = ? AND stage = 2 AND job = ? AND finished_at < ?`).
		int(int64(id)).text(t.job).int(p.before).exec() {
		t.count--
	}
	return found
}

// firstSpared returns the id from which on a job's records stay at any age.
func (p *pruning) firstSpared(t *tally) event.RunID {
	const query = `SELECT id FROM runs INDEXED BY final_by_job
		WHERE stage = 2 AND job = ?1 AND EXISTS (SELECT 1 FROM jobs WHERE key = ?1) ORDER BY id DESC LIMIT 1 OFFSET ?2`
	if spared := min(p.keep.Newest, t.count); spared > 0 {
		for row := range p.query(query).text(t.job).int(int64(spared - 1)).rows() {
			return event.RunID(row.ColumnInt64(0))
		}
	}
	return math.MaxInt64
}

// takeExpired takes an id below firstSpared off the tally's lists.
func (t *tally) takeExpired(firstSpared event.RunID) (event.RunID, bool) {
	for len(t.expired) > 0 {
		id := t.expired[0]
		if t.expired = t.expired[1:]; id < firstSpared {
			return id, true
		}
		if i, listed := slices.BinarySearch(t.spared, id); !listed {
			t.spared = slices.Insert(t.spared, i, id)
		}
	}
	t.expired = nil
	if len(t.spared) == 0 || t.spared[0] >= firstSpared {
		return 0, false
	}
	id := t.spared[0]
	t.spared = t.spared[1:]
	return id, true
}
