package postgres

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

const (
	// A transaction of Prune deletes at most a page of records, and folds in a page of tally changes.
	prunePage = 1000
	foldPage  = 200
	// maxConflicts is how often in a row a transaction may lose to a commit.
	maxConflicts = 10
)

// Pruning passes over the rows that a commit has locked, so the two do not deadlock.
const (
	// firstSpared is the id from which on the records of c.job stay at any age. $2 is Retention.Newest.
	firstSpared = `coalesce((SELECT min(id) FROM (
		SELECT id FROM sidereal.runs WHERE scheduler = $1 AND stage = 2 AND job = c.job ORDER BY id + 0 DESC LIMIT $2) newest
		WHERE EXISTS (SELECT FROM sidereal.jobs WHERE scheduler = $1 AND job = c.job OFFSET 0)), 9223372036854775807)`

	// reviewAll has every job looked at again.
	reviewAll = `INSERT INTO sidereal.tally_changes SELECT $1, array_agg(job), 0
		FROM (SELECT job, row_number() OVER () / 100 AS page FROM sidereal.tallies WHERE scheduler = $1) t GROUP BY page`

	// pageOfChanges ends a query for the tally changes that are next in turn.
	pageOfChanges = ` FROM sidereal.tally_changes WHERE scheduler = $1 LIMIT `

	// uncover unmarks the changed jobs' records that are no longer among their newest.
	uncover = `UPDATE sidereal.runs SET spared = false WHERE scheduler = $1 AND id = ANY (ARRAY(
		SELECT id FROM (SELECT DISTINCT unnest(jobs) AS job FROM (SELECT jobs` + pageOfChanges + `$3) page) c, LATERAL (
			SELECT id FROM sidereal.runs WHERE scheduler = $1 AND spared AND job = c.job ORDER BY id + 0 OFFSET 0) r
		WHERE id < ` + firstSpared + `))`

	fold = `WITH changes AS (
			DELETE FROM sidereal.tally_changes WHERE ctid = ANY (ARRAY(SELECT ctid` + pageOfChanges + `$2)) RETURNING jobs, change
		), folded AS (
			INSERT INTO sidereal.tallies AS t SELECT $1, job, sum(change) FROM changes, unnest(jobs) job GROUP BY job HAVING sum(change) <> 0
			ON CONFLICT (scheduler, job) DO UPDATE SET finals = t.finals + excluded.finals
		) SELECT count(*) FROM changes`

	// trim deletes each job's oldest records beyond $2, once the tallies are complete.
	trim = `DELETE FROM sidereal.runs WHERE scheduler = $1 AND id = ANY (ARRAY(
		SELECT id FROM sidereal.runs WHERE scheduler = $1 AND id = ANY (ARRAY(
			SELECT id FROM sidereal.tallies t, LATERAL (
				SELECT id FROM sidereal.runs WHERE scheduler = $1 AND stage = 2 AND job = t.job ORDER BY id + 0 LIMIT t.finals - $2) r
			WHERE t.scheduler = $1 AND t.finals > $2 AND NOT EXISTS (SELECT FROM sidereal.tally_changes WHERE scheduler = $1) LIMIT $3))
		FOR UPDATE SKIP LOCKED))`

	// expire deletes the records that finished before $3, or marks them as spared, so as not to meet them again.
	expire = `WITH old AS MATERIALIZED (
			SELECT id, id >= ` + firstSpared + ` AS spare FROM (
				SELECT id, job FROM sidereal.runs WHERE scheduler = $1 AND stage = 2 AND NOT spared AND finished_at < $3
				ORDER BY finished_at LIMIT $4 FOR UPDATE SKIP LOCKED) c
		), marked AS (
			UPDATE sidereal.runs SET spared = true WHERE scheduler = $1 AND id = ANY (ARRAY(SELECT id FROM old WHERE spare))
		), deleted AS (
			DELETE FROM sidereal.runs WHERE scheduler = $1 AND id = ANY (ARRAY(SELECT id FROM old WHERE NOT spare))
		) SELECT count(*) FROM old`

	expireKeys = `DELETE FROM sidereal.keys WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM sidereal.keys WHERE scheduler = $1 AND finished_at < $2 ORDER BY finished_at LIMIT $3 FOR UPDATE SKIP LOCKED))`
)

// Prune deletes the records that keep does not cover. It looks only at the
// jobs that have gained a final record or lost their state, and at the records
// that have expired.
func (s *Store) Prune(ctx context.Context, keep engine.Retention) error {
	if last := s.newest.Load(); last == nil || *last != keep.Newest {
		t := s.begin(writing)
		t.own(reviewAll)
		if err := t.commit(ctx); err != nil {
			return err
		}
		s.newest.Store(&keep.Newest)
	}
	var folded, records, keys int64
	err := s.inSteps(ctx, func(t *transaction) {
		t.own(uncover, keep.Newest, foldPage)
		t.own(fold, foldPage).into(&folded)
		t.own(`DELETE FROM sidereal.tallies WHERE scheduler = $1 AND finals = 0`)
		if keep.MaxRuns > 0 {
			t.own(trim, keep.MaxRuns, prunePage).count(&records)
		}
	}, func() bool { return folded == foldPage || records == prunePage })
	if err != nil {
		return err
	}
	return s.inSteps(ctx, func(t *transaction) {
		t.own(expire, keep.Newest, runsql.Bound(keep.Before), prunePage).into(&records)
		t.own(expireKeys, runsql.Bound(keep.Before), prunePage).count(&keys)
	}, func() bool { return records == prunePage || keys == prunePage })
}

// inSteps commits step, and again for as long as there is more to do.
func (s *Store) inSteps(ctx context.Context, step func(*transaction), more func() bool) error {
	for conflicts := 0; ; {
		t := s.begin(pruning)
		step(t)
		err := t.commit(ctx)
		switch code := sqlState(err); {
		case (code == codeSerialization || code == codeDeadlock) && conflicts < maxConflicts:
			conflicts++
		case err != nil || !more():
			return err
		default:
			conflicts = 0
		}
	}
}
