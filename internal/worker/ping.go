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
	// maxConcurrentPings bounds the requests of all jobs, and maxQueuedPings each job's queue.
	maxConcurrentPings = 64
	maxQueuedPings     = 16
	pingFlushTimeout   = 2 * time.Second
)

// signal is the suffix that a ping adds to its URL's path.
type signal string

const (
	pingStart   signal = "start"
	pingSuccess signal = ""
	pingFail    signal = "fail"
	// pingNone is for an attempt that turns out not to be the run's last. It is not sent.
	pingNone signal = "none"
)

// ping is one request to make. The references in url are not resolved yet.
type ping struct {
	job, url, dir string
	signal        signal
	// awaitSignal, if set, waits for the run's recorded outcome, and returns the signal to use instead.
	awaitSignal func(context.Context) (signal, error)
}

// pinger sends each job's pings in order, in the background.
type pinger struct {
	secrets *secret.Keeper
	warn    func(event.Event)
	ctx     context.Context
	stop    context.CancelFunc
	slots   chan struct{}
	senders sync.WaitGroup

	mu sync.Mutex
	// queues has an entry for each job that has a sending goroutine.
	queues map[string][]ping
	// failing has the jobs whose last ping failed. Only the first failure in a row is logged.
	failing map[string]bool
	closed  bool
}

func newPinger(secrets *secret.Keeper, warn func(event.Event)) *pinger {
	p := &pinger{secrets: secrets, warn: warn, slots: make(chan struct{}, maxConcurrentPings), queues: map[string][]ping{}, failing: map[string]bool{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// send queues a ping, and does not block. A full queue drops its oldest ping, because the newest has the job's current status.
func (p *pinger) send(next ping) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	queue, busy := p.queues[next.job]
	if len(queue) == maxQueuedPings {
		queue = queue[1:]
	}
	p.queues[next.job] = append(queue, next)
	if !busy {
		p.senders.Go(func() { p.sendQueued(next.job) })
	}
}

func (p *pinger) sendQueued(job string) {
	for {
		next, ok := p.dequeue(job)
		if !ok {
			return
		}
		p.recordResult(job, p.deliver(next))
	}
}

func (p *pinger) dequeue(job string) (ping, bool) {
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

// deliver sends one ping. Its errors omit the URL, because anyone who has the URL can ping.
func (p *pinger) deliver(next ping) error {
	if next.awaitSignal != nil {
		var err error
		next.signal, err = next.awaitSignal(p.ctx)
		if err != nil || next.signal == pingNone {
			return err
		}
	}
	p.slots <- struct{}{}
	defer func() { <-p.slots }()
	ctx, cancel := context.WithTimeout(p.ctx, pingTimeout)
	defer cancel()
	address, err := p.address(ctx, next)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errNotHTTPURL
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

var errNotHTTPURL = errors.New("it is not an http or https URL")

func (p *pinger) address(ctx context.Context, next ping) (string, error) {
	text, err := data.Expand(next.url, func(ref data.Ref) (string, error) { return p.secrets.ResolveContext(ctx, next.dir, ref) })
	if err != nil {
		return "", err
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return "", errNotHTTPURL
	}
	if next.signal != pingSuccess {
		u = u.JoinPath(string(next.signal))
	}
	return u.String(), nil
}

// recordResult logs a warning for the first failure in a row.
func (p *pinger) recordResult(job string, err error) {
	p.mu.Lock()
	warned := p.failing[job]
	if err == nil {
		delete(p.failing, job)
	} else {
		p.failing[job] = true
	}
	p.mu.Unlock()
	if err != nil && !warned {
		p.warn(event.Event{
			Time: time.Now(), Kind: event.SchedulerWarning, Job: job,
			Note: "the ping of " + job + " failed", Error: sanitizeError(p.secrets.Mask(err.Error())),
		})
	}
}

func (p *pinger) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	defer p.stop()
	defer time.AfterFunc(pingFlushTimeout, p.stop).Stop()
	p.senders.Wait()
}
