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
	"github.com/sidereal-scheduler/sidereal/internal/store/internal/runsql"
)

// History implements [engine.History].
type History struct {
	*database
	// slots holds a token for each read that may be long, so that commits find a connection.
	slots chan struct{}
}

var _ store.History = (*History)(nil)

// OpenHistory opens a store for reading, whether or not an engine runs on it.
// It does not wait for the database, and never creates or migrates a store: the
// error is [ErrNoStore] if there is none. It reads from a standby only if it
// finds no primary.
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
	switch version, err := d.inspect(ctx); {
	case err != nil:
		return err
	case version == 0:
		return d.explain(ErrNoStore)
	case version < latestVersion():
		return d.explain(fmt.Errorf("%w; run `sidereal store migrate`", ErrOlder))
	}
	var found int64
	t := d.begin(reading)
	t.own(`SELECT 1 FROM sidereal.schedulers WHERE scheduler = $1`).count(&found)
	if err := t.commit(ctx); err != nil || found > 0 {
		return err
	}
	return d.explain(ErrNoStore)
}

func newHistory(d *database) *History {
	return &History{database: d, slots: make(chan struct{}, max(d.pool.Config().MaxConns/2, 1))}
}

// Name says which scheduler this is, and where, with no password.
func (h *History) Name() string { return h.name }

// Close waits for the calls in progress. Later ones fail.
func (h *History) Close() error {
	h.close()
	return nil
}

// read commits a transaction that may be long.
func (h *History) read(ctx context.Context, t *transaction) error {
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
		return t.commit(ctx)
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(h.timeout):
		return h.explain(fmt.Errorf("%w earlier reads for %s", errSilent, h.timeout))
	}
}

// Runs returns records, newest first.
func (h *History) Runs(ctx context.Context, filter store.RunFilter) ([]model.Run, error) {
	recent := runsql.Few
	if runsql.Recent(filter) {
		t := h.begin(reading)
		t.own(`SELECT count(*) FROM (SELECT`+finalByTime(`stage = 2 AND finished_at >= $2`)+` WHERE id < $3 LIMIT $4) recent`,
			runsql.Bound(filter.Since), runsql.Before(filter), runsql.Few).into(&recent)
		if err := h.read(ctx, t); err != nil {
			return nil, err
		}
	}
	filter.Job = encodeText(filter.Job)
	filter.Trigger = encodeText(filter.Trigger)
	filter.Status = model.Status(encodeText(string(filter.Status)))
	if search := runsql.TimeSearch(filter); search != nil {
		t := h.begin(reading)
		t.countFew(search).into(&recent)
		if err := h.read(ctx, t); err != nil {
			return nil, err
		}
	}
	var runs []model.Run
	t := h.begin(reading)
	collect(t.search(runsql.NewSearch(filter, recent < runsql.Few), filter.Paged), &runs, scanRun)
	err := h.read(ctx, t)
	slices.SortFunc(runs, func(a, b model.Run) int { return cmp.Compare(b.ID, a.ID) })
	return runs, err
}

// finalByTime ends a query of final_by_time, which is searched once for each value of spared.
func finalByTime(where string) string {
	return ` FROM (VALUES (false), (true)) v (s), LATERAL (
		SELECT id FROM sidereal.runs WHERE scheduler = $1 AND spared = s AND ` + where + ` OFFSET 0) r`
}

// countFew counts what a search by time finds, up to [runsql.Few].
func (t *transaction) countFew(search *runsql.Search) *statement {
	var scans []string
	for _, scan := range search.Scans {
		scans = append(scans, `(SELECT id FROM sidereal.runs WHERE scheduler = $1 AND `+scan.Where+` ORDER BY `+scan.Key+` OFFSET 0)`)
	}
	return t.own(fmt.Sprintf(`SELECT count(*) FROM (SELECT FROM (%s) found WHERE id < %d LIMIT %d) few`,
		strings.Join(scans, ` UNION ALL `), search.Before, runsql.Few), search.Args...)
}

// search finds the records in no order. An OFFSET 0 keeps what is around a
// subquery from swaying the choice of its index.
func (t *transaction) search(search *runsql.Search, paged bool) *statement {
	before, limit := len(search.Args)+2, len(search.Args)+3
	newest := func(id string) string {
		return fmt.Sprintf(` %[1]s < $%[2]d ORDER BY %[1]s DESC LIMIT $%[3]d`, id, before, limit)
	}
	var scans []string
	for _, scan := range search.Scans {
		found := `SELECT id FROM sidereal.runs WHERE scheduler = $1 AND ` + scan.Where
		switch {
		case scan.Index == "":
			found += ` AND` + newest(`id`)
		case scan.Index == "by_status":
			found += ` AND` + newest(`0 + id`)
		case scan.Ordered:
			found += ` AND` + newest(`id + 0`)
		case scan.Key != "":
			found += ` ORDER BY ` + scan.Key + ` OFFSET 0`
		case scan.Index == "final_by_time":
			found = `SELECT id` + finalByTime(scan.Where)
		default:
			found += ` OFFSET 0`
		}
		scans = append(scans, `(`+found+`)`)
	}
	query := `SELECT r.* FROM (SELECT id FROM (` + strings.Join(scans, ` UNION ALL `) + `) found WHERE` + newest(`id`) + `) page,
		LATERAL (` + selectRuns + `id = page.id OFFSET 0) r`
	if paged {
		query = cutPage(query, `id DESC`)
	}
	return t.own(query, append(search.Args, search.Before, search.Limit)...)
}

// cutPage ends a query of runs once their Size is sure to add up to core.PageBytes.
// JSON takes up to six bytes for one, and a detail has some fields that Size leaves out.
// The server knows the length of a long text without reading it.
func cutPage(query, order string) string {
	const storedBytes, uncounted = 6 * model.PageBytes, 4096
	return fmt.Sprintf(`SELECT id, %[1]s FROM (
		SELECT *, sum(greatest(coalesce(octet_length(detail), 0) + octet_length(error) - %[4]d, 0))
			OVER (ORDER BY %[3]s ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier_bytes
		FROM (%[2]s) whole) sized
		WHERE coalesce(earlier_bytes, 0) < %[5]d ORDER BY %[3]s`, runsql.Fields, query, order, uncounted, storedBytes)
}

// Run returns one record, or [engine.ErrNoRun].
func (h *History) Run(ctx context.Context, id event.RunID) (model.Run, error) {
	var runs []model.Run
	t := h.begin(reading)
	collect(t.own(selectRuns+`id = $2`, int64(id)), &runs, scanRun)
	if err := t.commit(ctx); err != nil || len(runs) == 0 {
		return model.Run{}, cmp.Or(err, store.ErrNoRun)
	}
	return runs[0], nil
}

// Output returns what is kept of a run's output, or nil.
func (h *History) Output(ctx context.Context, id event.RunID) ([]byte, error) {
	var data []byte
	t := h.begin(reading)
	t.own(`SELECT data FROM sidereal.outputs WHERE scheduler = $1 AND run = $2`, int64(id)).into(&data)
	err := h.read(ctx, t)
	return data, err
}
