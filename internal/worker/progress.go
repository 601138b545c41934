package worker

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	// progressInterval is the shortest time between two commits of a node's progress reports.
	progressInterval = time.Second
	// Saving a report rewrites its run's record. progressBytes limits the size of the records that a node
	// rewrites in each interval. Each record counts as progressRecordBytes, plus the size of its inputs.
	progressBytes       = 256 << 10
	progressRecordBytes = 1 << 10
	// maxProgressMessage is the size limit of a report's message, in bytes.
	maxProgressMessage = 200
)

// progressQueue has the runs whose latest report is not saved yet. A node saves its reports in one
// batch at a time. So a slow store or many runs make the reports less frequent, and delay nothing else.
type progressQueue struct {
	mu sync.Mutex
	// runs is ordered by how long each run has waited. latest has the report of each of those runs.
	runs   []*run
	latest map[*run]*proto.Progress
	// active is true while Worker.saveProgress runs.
	active bool
}

func (c *call) reportProgress(report *proto.Progress) {
	if c.veto {
		return
	}
	q := &c.worker.progress
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.latest == nil {
		q.latest = map[*run]*proto.Progress{}
	}
	if q.latest[c.run] == nil {
		q.runs = append(q.runs, c.run)
	}
	q.latest[c.run] = report
	if !q.active {
		q.active = true
		go c.worker.saveProgress()
	}
}

// remove drops the report of a run that has ended.
func (q *progressQueue) remove(r *run) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.latest[r] != nil {
		delete(q.latest, r)
		q.runs = slices.DeleteFunc(q.runs, func(other *run) bool { return other == r })
	}
}

type runProgress struct {
	run    *run
	report *proto.Progress
}

// take removes and returns the next batch, and the size of its records. An empty batch ends Worker.saveProgress.
func (q *progressQueue) take() (batch []runProgress, size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range q.runs {
		if size >= progressBytes {
			break
		}
		batch = append(batch, runProgress{r, q.latest[r]})
		size += progressRecordBytes + model.InputsSize(r.Inputs) + r.ParentResults.Size()
		delete(q.latest, r)
	}
	q.runs = slices.Delete(q.runs, 0, len(batch))
	q.active = len(batch) > 0
	return batch, size
}

// saveProgress saves batches of reports until there are none. It waits before the first batch, so a
// run that ends quickly causes no commit.
func (w *Worker) saveProgress() {
	delay := progressInterval
	for {
		time.Sleep(delay)
		batch, size := w.progress.take()
		if len(batch) == 0 {
			return
		}
		w.opts.Secrets.Refresh()
		commands := make([]model.Command, len(batch))
		for i, item := range batch {
			commands[i] = model.Command{Verb: model.DoReportProgress, Ticket: new(item.run.Ticket), Progress: w.cleanProgress(item.report)}
		}
		// If this fails, the run's next report replaces the lost one.
		_, _ = w.opts.Scheduler.Do(context.Background(), commands...)
		delay = max(progressInterval, progressInterval*time.Duration(size)/progressBytes)
	}
}

// cleanProgress masks the message before it cuts it, because a part of a secret would not be recognised.
func (w *Worker) cleanProgress(report *proto.Progress) *model.Progress {
	message := oneLine(w.opts.Secrets.Mask(report.GetMessage()))
	return &model.Progress{
		Done: max(report.GetDone(), 0), Total: max(report.GetTotal(), 0), Message: strings.Clone(cutText(message, maxProgressMessage)),
	}
}
