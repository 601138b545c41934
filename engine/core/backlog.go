package core

import (
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// A page starts small, for a job whose requests are far off, and grows while they are due.
	smallPage = 8
	largePage = 2048
)

func cursorOf(record *model.Run) model.QueueCursor {
	return model.QueueCursor{DueAt: record.DueAt, Run: record.ID}
}

// Page is a job's first Limit queued requests after a cursor.
type Page struct {
	Job   string
	After model.QueueCursor
	Limit int
	Runs  []model.Run
	// More says that the store may have other requests after Runs.
	More bool
}

// backlog is a job's queue of requests. The store has them all, and the window
// has its front, so a million that are pending cost no memory, and one job's
// backlog does not stand in another's way.
type backlog struct {
	waiter
	window []model.Run
	// size adds up the Size of the window's records. Only setWindow changes either.
	size int
	// With more, the store may have others, all of them after edge.
	more bool
	edge model.QueueCursor
	// limit is the size of the next page.
	limit  int
	hungry bool
}

// forcedDue puts a forced request ahead of those that wait for the pause to end.
func forcedDue() time.Time { return model.FromMillis(1) }

func (s *State) backlogOf(j *job) *backlog {
	if j.backlog == nil {
		j.backlog = &backlog{limit: smallPage}
		j.backlog.init(j, 0)
		j.backlog.backlog = j.backlog
	}
	return j.backlog
}

// PendingReads lists the pages that the next step must be given, with their Runs read
// after the last commit.
func (s *State) PendingReads() []Page {
	var pages []Page
	for _, b := range s.hungry {
		pages = append(pages, Page{Job: b.job.Key, After: b.edge, Limit: b.limit})
	}
	return pages
}

// feed asks for a page if the window is empty, or is all due and running low.
func (s *State) feed(b *backlog) {
	n := len(b.window)
	if b.more && !b.hungry && (n == 0 || n < b.limit/2 && b.bytes() < s.windowLimit/2 && !b.window[n-1].DueAt.After(s.now)) {
		b.hungry = true
		s.hungry = append(s.hungry, b)
	}
}

func (s *State) fill(pages []Page) {
	s.hungry = nil
	for _, page := range pages {
		b := s.jobs[page.Job].backlog
		s.setWindow(b, append(b.window, page.Runs...), model.SizeOf(page.Runs))
		b.more = page.More
		b.hungry = false
		b.limit = smallPage
		if b.more {
			last := &page.Runs[len(page.Runs)-1]
			b.edge = cursorOf(last)
			if !last.DueAt.After(s.now) {
				b.limit = min(max(4*len(page.Runs), smallPage), largePage)
			}
		}
		s.armBacklog(b)
	}
}

// dueAt is when a request may start. Only a timer waits for a clock that was set back.
func (s *State) dueAt(record *model.Run) time.Time {
	if record.Detail.RequestedAt.IsZero() {
		return record.DueAt
	}
	return earlier(record.DueAt, s.now)
}

// armBacklog has the backlog wait for its first request.
func (s *State) armBacklog(b *backlog) {
	s.feed(b)
	if len(b.window) == 0 {
		b.rest()
		return
	}
	b.order = int64(b.window[0].ID)
	s.wakeAt(&b.waiter, s.dueAt(&b.window[0]))
}

// request returns the record of a new request that is due at once, to be pushed.
// It queues by the trusted time, so that a clock's jump does not leave it in the future.
func (s *State) request(j *job, trigger string, at time.Time, d *model.Detail) model.Run {
	d.RequestedAt = s.now
	return model.Run{
		ID: s.newRunID(), Job: j.Key, Trigger: trigger, ScheduledAt: at, LastAt: at, Count: 1,
		DueAt: earlier(s.now, s.ledger.TrustedTime), Status: model.Queued, Detail: d,
	}
}

// push puts a request in its job's queue.
func (s *State) push(j *job, record model.Run) {
	s.write(&record)
	j.Queued++
	s.saveJob(j)
	b := s.backlogOf(j)
	if b.more && cursorOf(&record).Compare(b.edge) > 0 {
		return
	}
	i, _ := b.find(&record)
	s.setWindow(b, slices.Insert(b.window, i, record), record.Size())
	if last := len(b.window) - 1; last >= 2*largePage || last >= smallPage && b.window[last].DueAt.After(s.now) {
		s.removeFromWindow(b, last)
		b.more = true
		b.edge = cursorOf(&b.window[last-1])
	}
	if i == 0 {
		s.armBacklog(b)
	}
}

// pull takes a request out of its job's queue. The caller writes what becomes of it.
func (s *State) pull(j *job, record *model.Run) {
	j.Queued--
	s.saveJob(j)
	b := s.backlogOf(j)
	i, found := b.find(record)
	if !found {
		return
	}
	s.removeFromWindow(b, i)
	if i == 0 {
		s.armBacklog(b)
	}
}

func (s *State) removeFromWindow(b *backlog, i int) {
	size := b.window[i].Size()
	var window []model.Run
	if i == 0 {
		b.window[0] = model.Run{}
		window = b.window[1:]
	} else {
		window = slices.Delete(b.window, i, i+1)
	}
	if len(window) == smallPage {
		window = slices.Clone(window) // Frees an array that may have held a long window.
	}
	s.setWindow(b, window, -size)
}

func (b *backlog) find(record *model.Run) (int, bool) {
	return slices.BinarySearchFunc(b.window, cursorOf(record), func(r model.Run, c model.QueueCursor) int { return cursorOf(&r).Compare(c) })
}

// startRequest runs the backlog's first request.
func (s *State) startRequest(b *backlog, node *model.Member) {
	record := b.window[0]
	if s.dueAt(&record).After(s.now) {
		s.armBacklog(b) // The clock was set back.
		return
	}
	s.pull(b.job, &record)
	record.Attempt = 1
	s.hand(s.track(b.job, record), node)
	if len(b.window) > 0 && !s.dueAt(&b.window[0]).After(s.now) {
		b.timer.leave()
		s.enqueue(&b.waiter)
	}
}

// dismiss ends a queued request that is not to run.
func (s *State) dismiss(j *job, record model.Run, status model.Status, reason event.Reason) model.Run {
	s.pull(j, &record)
	record.End(status, reason, s.now)
	s.write(&record)
	return record
}
