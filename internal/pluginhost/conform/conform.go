// Package conform checks that a plugin, written in any language, follows docs/protocol.md.
package conform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Options configure Check.
type Options struct {
	// Data is the JSON object that each run gets. Dir is the config folder that each run gets.
	Data []byte
	Dir  string
	// JobType is the job type to run. It may be empty unless the plugin has several.
	JobType string
	// CheckSchema validates each of the plugin's schemas. CheckData validates Data against the schema of JobType.
	CheckSchema, CheckData func(schema []byte) error
	// Timeout is how long to wait for an answer that should be immediate, or for a cancelled run to end. Default 5 s.
	Timeout time.Duration
	// RunTime is how long a run may take before it is cancelled. Default 2 s.
	RunTime time.Duration
}

// Status is the outcome of a check.
type Status string

// A check is skipped if a check that it depends on has failed.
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

// suite is the state of the checks of one plugin.
type suite struct {
	Options
	host        *pluginhost.Host
	path        string
	plugin      *pluginhost.Raw
	description *proto.Description
	schemas     pluginhost.Schemas
	runs        int
	tasks       sync.WaitGroup // The goroutines of its streams.
	// first is the stream of the first run.
	first          *stream
	firstSucceeded bool
}

// Check starts the executable at path, runs its job several times, and reports
// the result of each check. It stops early only if ctx ends.
func Check(ctx context.Context, h *pluginhost.Host, path string, opts Options, report func(Finding)) {
	opts.Timeout = cmp.Or(opts.Timeout, 5*time.Second)
	opts.RunTime = cmp.Or(opts.RunTime, 2*time.Second)
	s := &suite{Options: opts, host: h, path: path}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		s.tasks.Wait()
		if s.plugin != nil {
			s.plugin.Close()
		}
	}()
	failedCheck := map[string]string{} // Maps a failed check to itself, and a skipped check to the failed check that it depends on.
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
		{"unknown fields", "run", s.unknownFields},
		{"batched work", "run", s.batchedWork},
		{"lifeline", "handshake", s.lifeline},
	} {
		if cause := failedCheck[c.needs]; cause != "" {
			failedCheck[c.name] = cause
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
		failedCheck[c.name] = c.name
		report(Finding{c.name, Failed, err.Error()})
	}
}

func (s *suite) handshake(ctx context.Context) (_ string, err error) {
	s.plugin, err = s.host.Launch(ctx, s.path)
	return fmt.Sprintf("it uses protocol version %d on a unix socket", proto.Version), err
}

func (s *suite) health(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	reply, err := health.NewHealthClient(s.plugin.Conn).Check(ctx, &health.HealthCheckRequest{Service: "plugin"})
	switch {
	case status.Code(err) == codes.Unimplemented:
		return "it answers UNIMPLEMENTED, which is allowed", nil
	case err != nil:
		return "", s.callError("a health check", err)
	case reply.GetStatus() != health.HealthCheckResponse_SERVING:
		return "", fmt.Errorf(`it answers %v; answer SERVING for the service "plugin"`, reply.GetStatus())
	}
	return "it answers SERVING", nil
}

func (s *suite) describe(ctx context.Context) (_ string, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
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
		return fmt.Errorf("%s got no answer within %v", call, s.Timeout)
	}
	return fmt.Errorf("%s failed with %v: %s", call, status.Code(err), status.Convert(err).Message())
}

func (s *suite) schema(context.Context) (_ string, err error) {
	s.schemas, err = pluginhost.SchemasOf(s.description)
	switch {
	case err != nil:
		return "", err
	case len(s.description.GetJobTypes()) > 0:
		return s.jobTypeSchemas()
	case s.description.GetSchema() == "":
		return "it has none, so any data is allowed", nil
	}
	return "it is a valid JSON Schema", s.CheckSchema(s.schemas[""])
}

func (s *suite) jobTypeSchemas() (string, error) {
	types := s.schemas.Types()
	for _, name := range types {
		if err := s.CheckSchema(s.schemas[name]); err != nil {
			return "", fmt.Errorf("the job type %s: %w", name, err)
		}
	}
	return "each job type has a valid JSON Schema: " + strings.Join(types, ", "), nil
}

func (s *suite) data(context.Context) (string, error) {
	types := s.schemas.Types()
	hasTypes := types[0] != ""
	switch {
	case !hasTypes && s.JobType != "":
		return "", errors.New("it has no job types; leave out --type")
	case !hasTypes:
		return "the schema allows the test's data", s.CheckData(s.schemas[""])
	case s.JobType == "" && len(types) == 1:
		s.JobType = types[0]
	case s.schemas[s.JobType] == nil:
		return "", fmt.Errorf("choose the job type to run with --type; it has %s", strings.Join(types, ", "))
	}
	return "the schema of " + s.JobType + " allows the test's data", s.CheckData(s.schemas[s.JobType])
}

func (s *suite) lifeline(ctx context.Context) (string, error) {
	select {
	case <-s.plugin.Exited():
		return "", errors.New("it exited before its lifeline closed")
	default:
	}
	s.plugin.CloseLifeline()
	select {
	case <-s.plugin.Exited():
		return "it exits when its lifeline closes", nil
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(s.Timeout):
		return "", fmt.Errorf("it was still running %v after its lifeline closed; read descriptor $%s in a thread, and exit at end-of-file",
			s.Timeout, proto.LifelineVar)
	}
}
