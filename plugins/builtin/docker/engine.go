package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// pollInterval is the pause between two checks of whether something has ended.
const pollInterval = 100 * time.Millisecond

// engine is a client of the Docker Engine.
type engine struct{ *client.Client }

// connect uses DOCKER_HOST and Docker's other variables.
func connect(ctx context.Context) (*engine, error) {
	if strings.HasPrefix(os.Getenv(client.EnvOverrideHost), "ssh://") {
		return nil, errors.New("DOCKER_HOST cannot be an ssh:// address; forward the socket with ssh -L, and use unix://")
	}
	docker, err := client.New(client.FromEnv)
	if err != nil {
		return nil, fmt.Errorf("cannot use DOCKER_HOST or DOCKER_CERT_PATH: %w", err)
	}
	e := &engine{docker}
	if _, err := docker.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true}); err != nil {
		docker.Close()
		return nil, e.explainConnection(ctx, err)
	}
	return e, nil
}

// explainConnection adds a remedy. It dials the socket again, because the client's error does not wrap the cause.
func (e *engine) explainConnection(ctx context.Context, err error) error {
	socket, isSocket := strings.CutPrefix(e.DaemonHost(), "unix://")
	if !isSocket {
		return fmt.Errorf("cannot use Docker at %s: %w", e.DaemonHost(), err)
	}
	conn, dialErr := e.Dialer()(ctx)
	switch {
	case dialErr == nil:
		conn.Close()
	case errors.Is(dialErr, fs.ErrNotExist):
		return fmt.Errorf("there is no Docker socket at %s; start Docker, mount its socket into the scheduler's container, or set DOCKER_HOST", socket)
	case errors.Is(dialErr, fs.ErrPermission):
		remedy := "let it enter the socket's folder"
		if info, err := os.Stat(socket); err == nil {
			remedy = fmt.Sprintf(`add it to the group %[1]d, as with group_add: ["%[1]d"] in a Compose file`, info.Sys().(*syscall.Stat_t).Gid)
		}
		return fmt.Errorf("the scheduler's user (%d) may not use the Docker socket %s; %s", os.Geteuid(), socket, remedy)
	}
	return fmt.Errorf("cannot use Docker at %s: %w", socket, err)
}

// errExecGone means that Docker has forgotten an exec, as it does when the container stops.
var errExecGone = errors.New("the container has stopped")

// inspectExec is used in place of ExecInspect, which reports exit status 0 for an exec that never started.
func (e *engine) inspectExec(ctx context.Context, id string) (container.ExecInspectResponse, error) {
	var state container.ExecInspectResponse
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://docker/v"+e.ClientVersion()+"/exec/"+id+"/json", nil)
	if err != nil {
		return state, err
	}
	transport := &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return e.Dialer()(ctx) },
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return state, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		err = json.NewDecoder(response.Body).Decode(&state)
		return state, err
	case http.StatusNotFound:
		return state, errExecGone
	}
	return state, fmt.Errorf("the Docker Engine answered %s", response.Status)
}

// waitForExec returns an exec's exit status when it has ended.
func (e *engine) waitForExec(ctx context.Context, id string) (int, error) {
	for {
		state, err := e.inspectExec(ctx, id)
		switch {
		case err != nil:
			return 0, err
		case !state.Running && state.ExitCode == nil:
			return 0, errNotStarted
		case !state.Running:
			return *state.ExitCode, nil
		}
		if err := pause(ctx); err != nil {
			return 0, err
		}
	}
}

var errNotStarted = errors.New("the Docker Engine did not start the command")

// copyStreams sends stdin to a command, and copies its output until Docker closes the connection.
func copyStreams(conn *client.HijackedResponse, stdin string, stdout, stderr io.Writer) error {
	if stdin != "" {
		go func() {
			// These fail if the command exits without reading its input.
			_, _ = io.WriteString(conn.Conn, stdin)
			_ = conn.CloseWrite()
		}()
	}
	_, err := stdcopy.StdCopy(stdout, stderr, conn.Reader)
	if errors.Is(err, syscall.ECONNRESET) && stdin != "" {
		return nil // Docker closed the connection with input unread.
	}
	return err
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(pollInterval):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
