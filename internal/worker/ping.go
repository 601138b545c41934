package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

const (
	pingTimeout = 10 * time.Second
	// pingsAtOnce bounds the requests of all jobs, and pingsWaiting each job's queue.
	pingsAtOnce  = 64
	pingsWaiting = 16
	lastPings    = 2 * time.Second
)

// signal is what a ping adds to its URL's path.
type signal string

const (
	pingStart   signal = "start"
	pingSuccess signal = ""
	pingFail    signal = "fail"
	// pingNone is for an attempt that turns out not to be the run's last. It is not sent.
	pingNone signal = "none"
)

// ping is one request to make. Its url has its references unresolved.
type ping struct {
	job, url, dir string
	signal        signal
	// confirm, if set, waits for the run's recorded outcome, and replaces signal.
	confirm func(context.Context) (signal, error)
}

// pinger sends each job's pings in order, beside its runs.
type pinger struct {
	secrets *secret.Keeper
	warn    func(event.Event)
	ctx     context.Context
	stop    context.CancelFunc
	slots   chan struct{}
	senders sync.WaitGroup

	mu sync.Mutex
	// queues has an entry for each job that has a sender.
	queues map[string][]ping
	// failing are the jobs that have been warned of, until a ping gets through.
	failing map[string]bool
	closed  bool
}

func newPinger(secrets *secret.Keeper, warn func(event.Event)) *pinger {
	p := &pinger{secrets: secrets, warn: warn, slots: make(chan struct{}, pingsAtOnce), queues: map[string][]ping{}, failing: map[string]bool{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// send never waits. A full queue loses its oldest, since the newest says how the job stands.
func (p *pinger) send(next ping) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	queue, busy := p.queues[next.job]
	if len(queue) == pingsWaiting {
		queue = queue[1:]
	}
	p.queues[next.job] = append(queue, next)
	if !busy {
		p.senders.Go(func() {
			for due, ok := p.take(next.job); ok; due, ok = p.take(next.job) {
				p.note(due.job, p.deliver(due))
			}
		})
	}
}

func (p *pinger) take(job string) (ping, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	queue := p.queues[job]
	if len(queue) == 0 {
		delete(p.queues, job)
		return ping{}, false
	}
	p.queues[job] = queue[1:]
	return queue[0], true
}

// deliver's errors leave out the URL, which is all that it takes to ping.
func (p *pinger) deliver(due ping) error {
	if due.confirm != nil {
		var err error
		due.signal, err = due.confirm(p.ctx)
		if err != nil || due.signal == pingNone {
			return err
		}
	}
	p.slots <- struct{}{}
	defer func() { <-p.slots }()
	ctx, cancel := context.WithTimeout(p.ctx, pingTimeout)
	defer cancel()
	address, err := p.address(ctx, due)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errNoURL
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil && ctx.Err() != nil {
		return errors.New("it did not answer in time")
	} else if err != nil {
		return errors.Unwrap(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %s", response.Status)
	}
	if err != nil {
		return fmt.Errorf("its answer was incomplete: %w", err)
	}
	answer := strings.TrimSpace(string(body))
	if explanation, ignored := ignoredPings[answer]; ignored {
		return fmt.Errorf("it answered %q: %s", answer, explanation)
	}
	return nil
}

// ignoredPings explains the bodies that Healthchecks sends, with status 200, for a ping that it did not record.
var ignoredPings = map[string]string{
	"OK (not found)":    "no check has this URL; copy the check's ping URL again",
	"OK (rate limited)": "the ping was ignored because there were too many; ping from a job that runs less often",
}

var errNoURL = errors.New("it is not an http or https URL")

func (p *pinger) address(ctx context.Context, due ping) (string, error) {
	text, err := data.Expand(due.url, func(ref data.Ref) (string, error) { return p.secrets.ResolveContext(ctx, due.dir, ref) })
	if err != nil {
		return "", err
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", errNoURL
	}
	if due.signal != pingSuccess {
		u = u.JoinPath(string(due.signal))
	}
	return u.String(), nil
}

// note warns of a job's first failure in a row.
func (p *pinger) note(job string, err error) {
	p.mu.Lock()
	warned := p.failing[job]
	p.failing[job] = true
	if err == nil {
		delete(p.failing, job)
	}
	p.mu.Unlock()
	if err != nil && !warned {
		p.warn(event.Event{
			Time: time.Now(), Kind: event.SchedulerWarning, Job: job,
			Note: "the ping of " + job + " failed", Error: storable(p.secrets.Mask(err.Error())),
		})
	}
}

func (p *pinger) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	defer p.stop()
	defer time.AfterFunc(lastPings, p.stop).Stop()
	p.senders.Wait()
}
