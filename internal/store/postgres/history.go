package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/migration"
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// History implements [store.History].
type History struct {
	*database
	// slots holds a token for each potentially long read. It leaves half of the pool free for commits.
	slots chan struct{}
}

var _ store.History = (*History)(nil)

// OpenHistory opens a store for reading, whether or not an engine is running on it. It does not wait for
// the database, and never creates or migrates the store. The error is [ErrNoStore] if there is none. It
// reads from a standby only if it finds no primary.
func OpenHistory(ctx context.Context, options Options) (*History, error) {
	h, err := openHistory(ctx, options, primaryOnly)
	if errors.Is(err, errNotWritable) {
		return openHistory(ctx, options, anyServer)
	}
	return h, err
}

func openHistory(ctx context.Context, options Options, choice serverChoice) (*History, error) {
	d, err := newDatabase(ctx, options, choice)
	if err != nil {
		return nil, err
	}
	if err := d.checkReadable(ctx); err != nil {
		d.close()
		return nil, err
	}
	return newHistory(d), nil
}

func (d *database) checkReadable(ctx context.Context) error {
	version, err := migrator{d}.Version(ctx)
	switch {
	case err != nil:
		return err
	case version == 0:
		return d.wrapError(ErrNoStore)
	case version < migrations.Latest():
		return d.wrapError(fmt.Errorf("%w; run `sidereal store migrate`", migration.ErrOlder))
	}
	var found int64
	t := d.begin(beginRead)
	t.scopedQuery(`SELECT 1 FROM sidereal.schedulers WHERE scheduler = $1`).countInto(&found)
	err = t.commit(ctx)
	if err == nil && found == 0 {
		return d.wrapError(ErrNoStore)
	}
	return err
}

func newHistory(d *database) *History {
	return &History{database: d, slots: make(chan struct{}, max(d.pool.Config().MaxConns/2, 1))}
}

// Name describes the scheduler and its address, without the password.
func (h *History) Name() string { return h.name }

// Close waits for the calls in progress. Later calls fail.
func (h *History) Close() error {
	h.close()
	return nil
}

// read runs a read-only transaction that may be slow.
func (h *History) read(ctx context.Context, t *transaction) error {
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
		return t.commit(ctx)
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(h.timeout):
		return h.wrapError(fmt.Errorf("%w to earlier reads for %s", errNoResponse, h.timeout))
	}
}

// Runs returns records, newest first.
func (h *History) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	filter.Job = encodeText(filter.Job)
	filter.Trigger = encodeText(filter.Trigger)
	if filter.Partition != nil {
		filter.Partition = new(encodeText(*filter.Partition))
	}
	filter.Status = model.Status(encodeText(string(filter.Status)))
	return runsql.Find(filter, prober{ctx, h}, func(search *runsql.Search) ([]model.Run, error) {
		return h.search(ctx, search, filter.Paged)
	})
}

func (h *History) search(ctx context.Context, search *runsql.Search, paged bool) ([]model.Run, error) {
	query := `SELECT r.* FROM (SELECT id FROM (` + unionOfScans(search) + `) found WHERE ` + newest(search, `id`) + `) page,
		LATERAL (` + selectRuns + `id = page.id OFFSET 0) r`
	if paged {
		query = limitPageBytes(query, `id DESC`)
	}
	runs, err := readAll(ctx, h, runsql.ReadRun, query, search.Args...)
	slices.SortFunc(runs, func(a, b model.Run) int { return cmp.Compare(b.ID, a.ID) })
	return runs, err
}

// prober implements [runsql.Prober] for one call of Runs.
type prober struct {
	ctx     context.Context
	history *History
}

func (p prober) Count(search *runsql.Search) (n int64, err error) {
	query := fmt.Sprintf(`SELECT count(*) FROM (SELECT FROM (%s) found WHERE id < %d LIMIT %d) limited`,
		unionOfScans(search), search.Before, search.Limit)
	t := p.history.begin(beginRead)
	t.scopedQuery(query, search.Args...).into(&n)
	err = p.history.read(p.ctx, t)
	return n, err
}

func (p prober) FirstIDs(search *runsql.Search) ([]int64, error) {
	scan := search.Scans[0]
	where := scan.Where
	if scan.Index == "final_by_time" {
		where += ` AND NOT spared` // The index is ordered by time only within one value of this column.
	}
	query := fmt.Sprintf(`SELECT id FROM sidereal.runs WHERE scheduler = $1 AND %s AND id < %d ORDER BY %s LIMIT %d`,
		where, search.Before, scan.OrderBy, search.Limit)
	return readAll(p.ctx, p.history, runsql.ReadInt, query, search.Args...)
}

// idSpellings has the id column of each index that is ordered by id. The empty name is the primary key.
var idSpellings = map[string]string{
	"":                      `id`,
	"by_status":             `0 + id`,
	"by_job_and_status":     `id + 0`,
	"final_by_job":          `id + 0`,
	"by_trigger":            `id * 1`,
	"retrying_by_job":       `id - 0`,
	"retrying_by_partition": `1 * id`,
}

// unionOfScans returns a query for the ids that a search's scans find.
//
// PostgreSQL has no index hints. Instead, each index spells its id column differently
// (see idSpellings), and a scan selects one by using that spelling in ORDER BY.
// OFFSET 0 keeps the enclosing query from changing the plan of a subquery.
func unionOfScans(search *runsql.Search) string {
	var queries []string
	for _, scan := range search.Scans {
		query := `SELECT id FROM sidereal.runs WHERE scheduler = $1 AND ` + scan.Where
		switch {
		case scan.OrderedByID:
			query += ` AND ` + newest(search, idSpellings[scan.Index])
		case scan.OrderBy != "":
			query += ` ORDER BY ` + scan.OrderBy + ` OFFSET 0`
		case scan.Index == "final_by_time":
			// This index has the boolean column "spared" before the time. Rows from older versions
			// may have it set, so both of its values are searched.
			query = `SELECT id FROM (VALUES (false), (true)) v (s), LATERAL (` + query + ` AND spared = s OFFSET 0) r`
		default:
			query += ` OFFSET 0`
		}
		queries = append(queries, `(`+query+`)`)
	}
	return strings.Join(queries, ` UNION ALL `)
}

// newest returns the end of a WHERE clause that applies a search's Before and Limit.
func newest(search *runsql.Search, idExpr string) string {
	return fmt.Sprintf(`%[1]s < %[2]d ORDER BY %[1]s DESC LIMIT %[3]d`, idExpr, search.Before, search.Limit)
}

// limitPageBytes wraps a query of runs, so that it stops once their Size is certain to have reached
// [model.PageBytes]. The bound is loose: JSON takes up to six bytes for one, and a detail has fields that
// Size leaves out. The server knows the length of a long text without reading it.
func limitPageBytes(query, order string) string {
	const storedBytes = 6 * model.PageBytes
	const uncounted = 4096
	return fmt.Sprintf(`SELECT id, %[1]s FROM (
		SELECT *, sum(greatest(coalesce(octet_length(detail), 0) + octet_length(error) - %[4]d, 0))
			OVER (ORDER BY %[3]s ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier_bytes
		FROM (%[2]s) whole) sized
		WHERE coalesce(earlier_bytes, 0) < %[5]d ORDER BY %[3]s`, runsql.Columns, query, order, uncounted, storedBytes)
}

// Run returns one record, or [store.ErrNoRun].
func (h *History) Run(ctx context.Context, id event.RunID) (model.Run, error) {
	var runs []model.Run
	t := h.begin(beginRead)
	collect(t.scopedQuery(selectRuns+`id = $2`, int64(id)), &runs, runsql.ReadRun)
	err := t.commit(ctx)
	return runsql.FirstRun(runs, err)
}

// Output returns a run's stored output, or nil.
func (h *History) Output(ctx context.Context, id event.RunID) ([]byte, error) {
	var data []byte
	t := h.begin(beginRead)
	t.scopedQuery(`SELECT data FROM sidereal.outputs WHERE scheduler = $1 AND run = $2`, int64(id)).into(&data)
	err := h.read(ctx, t)
	return data, err
}
