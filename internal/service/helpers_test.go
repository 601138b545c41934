package service_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/server"
	"github.com/sidereal-scheduler/sidereal/internal/service"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func march(day int) time.Time { return time.Date(2027, 3, day, 0, 0, 0, 0, time.UTC) }

// leader is a real core on a virtual clock, as an engine.Scheduler. It is not safe for concurrent use.
type leader struct {
	node    virtual.Node
	t       *testing.T
	cfg     *config.Config
	replies []model.Reply
	// fails says which runs fail. If it is nil, all succeed.
	fails func(*model.Start) bool
}

// startLeader loads a config on 1 March 2027.
func startLeader(t *testing.T, text string) *leader {
	l := &leader{t: t}
	l.node = virtual.Node{Name: "one", Store: memory.New(), Now: march(1), Work: l.work}
	l.node.Acted = func(batch *core.Batch) { l.replies = append(l.replies, batch.Replies...) }
	l.parse(text)
	l.restart()
	return l
}

func (l *leader) work(start *model.Start) (time.Duration, model.Result) {
	if l.fails != nil && l.fails(start) {
		return time.Second, model.Result{Status: model.Failed}
	}
	return time.Second, model.Result{Status: model.Succeeded}
}

func (l *leader) parse(text string) {
	file := config.File{Name: "jobs.yaml", Content: []byte("scheduler: {timezone: UTC}\n" + text)}
	cfg, err := config.Parse(&config.Source{Path: "jobs.yaml", Abs: "/jobs.yaml", ReadAt: l.node.Now, Files: []config.File{file}})
	must(l.t, err)
	l.cfg = cfg
}

func (l *leader) reload(text string) {
	l.parse(text)
	l.node.Load(l.cfg)
	l.runUntil(l.node.Now)
}

// restart builds a new core from the store, as a failover does.
func (l *leader) restart() {
	l.node.Crash()
	must(l.t, l.node.Start(l.t.Context(), l.cfg))
	l.runUntil(l.node.Now)
}

func (l *leader) runUntil(at time.Time) { must(l.t, l.node.RunUntil(l.t.Context(), at)) }

func (l *leader) Ask(ctx context.Context, query model.Query) (model.Answer, error) {
	answer, err := l.node.Ask(ctx, throughJSON(l.t, query))
	return throughJSON(l.t, answer), err
}

func (l *leader) Do(_ context.Context, commands ...model.Command) ([]model.Reply, error) {
	l.replies = nil
	for _, command := range throughJSON(l.t, commands) {
		l.node.Do(command)
	}
	l.runUntil(l.node.Now)
	return throughJSON(l.t, l.replies), nil
}

// throughJSON copies a value in the way that messages between nodes do.
func throughJSON[T any](t *testing.T, value T) (decoded T) {
	text, err := json.Marshal(value)
	must(t, err)
	must(t, json.Unmarshal(text, &decoded))
	return decoded
}

func (l *leader) service() *service.Service {
	return service.New(service.Options{Scheduler: l, Store: l.node.Store})
}

// serve starts the HTTP API, and returns its client. Only the routes for final records and for jobs work.
func (l *leader) serve() *client.Client {
	s := server.New(server.Options{Scheduler: l, History: l.node.Store, Mask: strings.Clone, Record: func(event.Event) {}})
	dir := l.t.TempDir()
	must(l.t, s.ListenSocket(l.t.Context(), dir))
	l.t.Cleanup(s.Close)
	return client.Local(dir)
}

func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	return service.APIError(err).Status
}
