package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/core/cursor"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// Queued requests are read from the store in pages. The first page has at most smallPage requests.
// If the last request of a page is already due, the next page can be larger, up to largePage.
const (
	smallPage = 8
	largePage = 2048
)

// Page is the first Limit queued requests of a job that come after a cursor.
type Page struct {
	Job   string
	After model.QueueCursor
	Limit int
	Runs  []model.Run
	// More means that the store may have other requests after Runs.
	More bool
}

// PendingReads lists the pages of requests that the caller must read from the store before the next step. The caller
// fills in Runs and More, and passes the pages in Inputs.Pages.
func (s *State) PendingReads() (pages []Page) {
	for _, q := range s.requests.needPages {
		pages = append(pages, Page{Job: q.job.Key, After: q.windowEnd, Limit: q.pageLimit})
	}
	return pages
}

// requestQueue is one job's queued requests, ordered by due time. The store has the whole queue. Only the first few
// requests, called the window, are in memory. So memory use does not grow with the length of the queue, and one job's
// requests never delay another job's.
type requestQueue struct {
	// waiter waits until the first request in the queue can start.
	waiter
	// window is the front of the queue, and windowSize is the total Size of its records. Only setWindow changes them.
	window     []model.Run
	windowSize int
	// moreInStore means that the store may have requests that are not in the window. They all sort after windowEnd.
	moreInStore bool
	windowEnd   model.QueueCursor
	// pageLimit is the size of the next page. needsPage means that the queue is in requestQueues.needPages.
	pageLimit int
	needsPage bool
	// checkedRun is a request that is known to be in the right partition, even if its inputs have been omitted since.
	checkedRun event.RunID
}

// find returns the record's index in the window, or the index where it would be.
func (q *requestQueue) find(record *model.Run) (int, bool) {
	return slices.BinarySearchFunc(q.window, queueCursorOf(record), func(r model.Run, target model.QueueCursor) int {
		return queueCursorOf(&r).Compare(target)
	})
}

func queueCursorOf(record *model.Run) model.QueueCursor {
	return model.QueueCursor{DueAt: record.DueAt, Run: record.ID}
}

// pauseOverrideDueAt returns the due time for a manual run of a paused job. The time is so early that the run sorts before
// the requests that are waiting for the pause to end.
func pauseOverrideDueAt() time.Time { return earliestWakeAt() }

// earliestWakeAt returns a time that is earlier than any real time. A row with this WakeAt is read before all others,
// even while its job is paused.
func earliestWakeAt() time.Time { return model.FromMillis(1) }

// requestQueues manages the request queues of all jobs.
type requestQueues struct {
	*step
	timers    *timers
	jobs      *jobTable
	triggers  *triggerTable
	rows      *rowTable
	needPages []*requestQueue
	// windowBytes is the total size of all windows. windowLimit is the size limit for a single window.
	windowBytes, windowLimit int
	// windowBytesAfterTrim is the value of windowBytes after the windows were last trimmed to save memory. It can be
	// large, because a queue always keeps its first request. The next trim waits until windowBytes is twice as large.
	windowBytesAfterTrim int
}

func (qs *requestQueues) of(j *job) *requestQueue {
	if j.requests == nil {
		j.requests = &requestQueue{pageLimit: smallPage}
		j.requests.init(forRequest, j, 0)
	}
	return j.requests
}

// load asks for the first page of a job's queued requests, after the job has been read from the store.
func (qs *requestQueues) load(j *job) {
	if j.Queued > 0 {
		qs.of(j).moreInStore = true
		qs.requestPage(j.requests)
	}
}

// loadFront is like load for a partition whose first requests were read with it.
func (qs *requestQueues) loadFront(p *job, front []model.Run) {
	if len(front) == 0 {
		qs.load(p)
		return
	}
	q := qs.of(p)
	qs.setWindow(q, front, model.SizeOf(front))
	q.moreInStore = p.Queued > int64(len(front))
	q.windowEnd = queueCursorOf(&front[len(front)-1])
}

// requestPage adds the queue to needPages if its window needs refilling from the store. That is the case when the
// window is empty, or when it has few requests left and all of them are due.
func (qs *requestQueues) requestPage(q *requestQueue) {
	if !q.moreInStore || q.needsPage {
		return
	}
	n := len(q.window)
	runningLow := n < q.pageLimit/2 && q.bytes() < qs.windowLimit/2
	if n == 0 || runningLow && !q.window[n-1].DueAt.After(qs.Now) {
		q.needsPage = true
		qs.needPages = append(qs.needPages, q)
	}
}

func (qs *requestQueues) addPages(pages []Page) {
	qs.needPages = nil
	for _, page := range pages {
		q := qs.jobs.byKey[page.Job].requests
		qs.setWindow(q, append(q.window, page.Runs...), model.SizeOf(page.Runs))
		q.moreInStore = page.More
		q.needsPage = false
		if q.job.partition != nil {
			qs.touchJob(q.job)
		}
		q.pageLimit = smallPage
		if page.More {
			last := &page.Runs[len(page.Runs)-1]
			q.windowEnd = queueCursorOf(last)
			if !last.DueAt.After(qs.Now) {
				q.pageLimit = min(max(4*len(page.Runs), smallPage), largePage)
			}
		}
		qs.arm(q)
	}
}

// arm sets the queue's timer to the due time of its first request.
func (qs *requestQueues) arm(q *requestQueue) {
	qs.requestPage(q)
	if len(q.window) == 0 {
		q.stopWaiting()
		return
	}
	q.tieBreak = int64(q.window[0].ID)
	qs.timers.sleepUntil(&q.waiter, qs.firstDueAt(q))
}

// firstDueAt returns when the first request may start. A timer request (one made for a specific time) waits for its
// DueAt. Any other request is due at once, even if its DueAt is in the future because the clock was set back.
func (qs *requestQueues) firstDueAt(q *requestQueue) time.Time {
	first := &q.window[0]
	if isTimer := first.Detail.RequestedAt.IsZero(); isTimer {
		return first.DueAt
	}
	return cursor.Earlier(first.DueAt, qs.Now)
}

func (qs *requestQueues) firstIsDue(q *requestQueue) bool {
	return len(q.window) > 0 && !qs.firstDueAt(q).After(qs.Now)
}

// newRequest returns the record of a request that is due at once. Call push to store and queue it.
func (qs *requestQueues) newRequest(j *job, trigger string, scheduledAt time.Time, detail *model.Detail) model.Run {
	detail.RequestedAt = qs.Now
	return model.Run{
		ID: qs.NewRunID(), Job: j.root().Key, Partition: j.partitionName(), Trigger: trigger, ScheduledAt: scheduledAt, LastAt: scheduledAt, Count: 1,
		DueAt: qs.trustedNow(), Status: model.Queued, Detail: detail,
	}
}

// trustedNow returns the due time for a new request: the current time, ignoring any forward jump of the clock.
// Otherwise the due time would be in the future once the clock is corrected.
func (qs *requestQueues) trustedNow() time.Time { return cursor.Earlier(qs.Now, qs.Ledger.TrustedTime) }

// push stores a request, and adds it to its job's queue.
func (qs *requestQueues) push(j *job, record model.Run) {
	j.assign(&record)
	qs.writeRecord(&record)
	j.Queued++
	qs.saveJob(j)
	q := qs.of(j)
	if q.moreInStore && queueCursorOf(&record).Compare(q.windowEnd) > 0 {
		return
	}
	i, _ := q.find(&record)
	qs.setWindow(q, slices.Insert(q.window, i, record), record.Size())
	last := len(q.window) - 1
	if last >= 2*largePage || last >= smallPage && q.window[last].DueAt.After(qs.Now) {
		qs.removeFromWindow(q, last)
		q.moreInStore = true
		q.windowEnd = queueCursorOf(&q.window[last-1])
	}
	if i == 0 {
		qs.arm(q)
	}
}

// remove takes a request out of its job's queue. The caller must write the record's new status.
func (qs *requestQueues) remove(j *job, record *model.Run) {
	j.Queued--
	qs.saveJob(j)
	q := qs.of(j)
	i, found := q.find(record)
	if !found {
		return
	}
	qs.removeFromWindow(q, i)
	if i == 0 {
		qs.arm(q)
	}
}

// endRequest removes a request that will not run, and records its outcome.
func (qs *requestQueues) endRequest(j *job, record model.Run, status model.Status, reason event.Reason) model.Run {
	qs.remove(j, &record)
	record.End(status, reason, qs.Now)
	qs.writeRecord(&record)
	qs.triggers.runEnded(&record)
	qs.reportToJoins(&record)
	qs.forgetRequeued(j, record.ID)
	return record
}

func (qs *requestQueues) removeFromWindow(q *requestQueue, i int) {
	size := q.window[i].Size()
	var window []model.Run
	if i == 0 {
		q.window[0] = model.Run{}
		window = q.window[1:]
	} else {
		window = slices.Delete(q.window, i, i+1)
	}
	if len(window) == smallPage {
		window = slices.Clone(window) // Release the backing array, which may be much larger.
	}
	qs.setWindow(q, window, -size)
}

// foundRecords indexes the stored records in Inputs.Found. It is kept up to date during the step.
type foundRecords struct {
	byID  map[event.RunID]model.Run
	byKey map[jobAndKey]event.RunID
}

type jobAndKey struct{ job, key string }

func newFoundRecords(records []model.Run) (found foundRecords) {
	for _, record := range records {
		found.put(record)
	}
	return found
}

func (f *foundRecords) put(record model.Run) {
	if f.byID == nil {
		f.byID = map[event.RunID]model.Run{}
		f.byKey = map[jobAndKey]event.RunID{}
	}
	f.byID[record.ID] = record
	if record.Key != "" {
		name := jobAndKey{record.Job, record.Key}
		f.byKey[name] = max(f.byKey[name], record.ID)
	}
}

func (f *foundRecords) withKey(job, key string) (model.Run, bool) {
	record, ok := f.byID[f.byKey[jobAndKey{job, key}]]
	return record, ok
}

// newestWithKey returns the job's newest record with the given request key. It also searches the records that are
// stored under the job's former names.
func (f *foundRecords) newestWithKey(j *job, key string) (model.Run, bool) {
	j = j.root()
	newest, found := f.withKey(j.Key, key)
	for _, former := range j.extra().formerKeys {
		if record, ok := f.withKey(former, key); ok && record.ID > newest.ID {
			newest = record
			found = true
		}
	}
	return newest, found
}
