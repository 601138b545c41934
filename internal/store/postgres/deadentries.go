package postgres

import (
	"context"
	"fmt"
)

// markDeadIndexEntries scans the parts of the indexes that a new leader reads first, and discards the results.
//
// Each run leaves dead entries there until the next vacuum. The first scan that reaches such an entry must read its row,
// and then marks the entry so that later scans skip it. After a burst, that would delay a new leader by seconds.
// It is much cheaper now, while the rows are still cached.
func (s *Store) markDeadIndexEntries(ctx context.Context) error {
	// This finds each job's first row by wake time. The rows that were due earlier have left dead entries before it.
	const firstOfEachJob = `WITH RECURSIVE firsts (job) AS (
			SELECT ''::text COLLATE "C" UNION ALL
			SELECT (SELECT job FROM sidereal.%s WHERE scheduler = $1 AND job > firsts.job AND wake_at IS NOT NULL ORDER BY job, wake_at, name LIMIT 1)
			FROM firsts WHERE job IS NOT NULL
		) SELECT count(*) FROM firsts`
	t := s.begin(beginRead)
	t.scopedQuery(`SELECT count(*) FROM (SELECT FROM sidereal.runs WHERE scheduler = $1 AND status = 'running' ORDER BY 0 + id OFFSET 0) running`)
	for _, table := range []string{"positions", "partitions"} {
		t.scopedQuery(fmt.Sprintf(firstOfEachJob, table))
	}
	return t.commit(ctx)
}
