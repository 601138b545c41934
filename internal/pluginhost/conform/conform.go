// Package conform checks a plugin in any language against docs/protocol.md.
package conform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Options say what to check a plugin with.
type Options struct {
	// Data is the JSON object that each run gets, and Dir its config folder.
	Data []byte
	Dir  string
	// CheckSchema judges the plugin's schema, and CheckData then Data by it.
	CheckSchema, CheckData func(schema []byte) error
	// Patience is how long to wait for what should come at once, and so the
	// grace period of a cancelled run. Default 5 s.
	Patience time.Duration
	// RunTime is how long a run may go on before it is cancelled. Default 2 s.
	RunTime time.Duration
}

// Status is how a check went.
type Status string

// A check is skipped if one that it builds on has failed.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Finding is the result of one check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// suite is one plugin under test.
type suite struct {
	Options
	host        *pluginhost.Host
	path        string
	plugin      *pluginhost.Raw
	description *proto.Description
	runs        int
	tasks       sync.WaitGroup // Those of its streams.
	// first is the stream of the first run, and succeeds is whether that run did.
	first    *stream
	succeeds bool
}

// Check starts the executable at path, really runs its job several times, and
// reports each finding as it comes. It stops early only if ctx ends.
func Check(ctx context.Context, h *pluginhost.Host, path string, opts Options, report func(Finding)) {
	opts.Patience, opts.RunTime = cmp.Or(opts.Patience, 5*time.Second), cmp.Or(opts.RunTime, 2*time.Second)
	s := &suite{Options: opts, host: h, path: path}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		s.tasks.Wait()
		if s.plugin != nil {
			s.plugin.Close()
		}
	}()
	blame := map[string]string{} // For each check that did not pass, the one that failed.
	for _, c := range []struct {
		name, needs string
		do          func(context.Context) (string, error)
	}{
		{"handshake", "", s.handshake},
		{"health", "handshake", s.health},
		{"describe", "handshake", s.describe},
		{"schema", "describe", s.schema},
		{"data", "schema", s.data},
		{"run", "data", s.run},
		{"stream reuse", "run", s.reuse},
		{"concurrency", "run", s.concurrency},
		{"cancel", "run", s.cancel},
		{"unknown fields", "run", s.unknown},
		{"lifeline", "handshake", s.lifeline},
	} {
		if cause := blame[c.needs]; cause != "" {
			blame[c.name] = cause
			report(Finding{c.name, Skipped, "the " + cause + " check must pass first"})
			continue
		}
		detail, err := c.do(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			report(Finding{c.name, Passed, detail})
			continue
		case s.plugin != nil:
			err = s.plugin.Explain(err)
		}
		blame[c.name] = c.name
		report(Finding{c.name, Failed, err.Error()})
	}
}

func (s *suite) handshake(ctx context.Context) (_ string, err error) {
	s.plugin, err = s.host.Launch(ctx, s.path)
	return fmt.Sprintf("it speaks protocol version %d on a unix socket", proto.Version), err
}

func (s *suite) health(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Patience)
	defer cancel()
	reply, err := health.NewHealthClient(s.plugin.Conn).Check(ctx, &health.HealthCheckRequest{Service: "plugin"})
	switch {
	case status.Code(err) == codes.Unimplemented:
		return "it answers UNIMPLEMENTED, which will do", nil
	case err != nil:
		return "", s.callError("a health check", err)
	case reply.GetStatus() != health.HealthCheckResponse_SERVING:
		return "", fmt.Errorf(`it answers %v; answer SERVING for the service "plugin"`, reply.GetStatus())
	}
	return "it answers SERVING", nil
}

func (s *suite) describe(ctx context.Context) (_ string, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.Patience)
	defer cancel()
	s.description, err = proto.NewPluginClient(s.plugin.Conn).Describe(ctx, &proto.DescribeRequest{})
	if err != nil {
		return "", s.callError("Describe", err)
	}
	if s.description.GetVersion() == "" {
		return "it gives no version", nil
	}
	return "its version is " + s.description.GetVersion(), nil
}

func (s *suite) callError(call string, err error) error {
	if status.Code(err) == codes.DeadlineExceeded {
		return fmt.Errorf("%s got no answer within %v", call, s.Patience)
	}
	return fmt.Errorf("%s failed with %v: %s", call, status.Code(err), status.Convert(err).Message())
}

func (s *suite) schema(context.Context) (string, error) {
	if s.description.GetSchema() == "" {
		return "it has none, so any data is allowed", nil
	}
	return "it is a valid JSON Schema", s.CheckSchema([]byte(s.description.GetSchema()))
}

func (s *suite) data(context.Context) (string, error) {
	return "the schema allows the test's data", s.CheckData([]byte(s.description.GetSchema()))
}

func (s *suite) lifeline(ctx context.Context) (string, error) {
	select {
	case <-s.plugin.Exited():
		return "", errors.New("it was gone before its lifeline closed")
	default:
	}
	s.plugin.CutLifeline()
	select {
	case <-s.plugin.Exited():
		return "it exits when its lifeline closes", nil
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(s.Patience):
		return "", fmt.Errorf("it was still running %v after its lifeline closed; read descriptor $%s in a thread, and exit at end-of-file",
			s.Patience, proto.LifelineVar)
	}
}
