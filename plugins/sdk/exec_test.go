package sdk_test

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

func TestExecWaitsForOutputToAJobsOwnWriter(t *testing.T) {
	var out strings.Builder
	cmd := exec.Command("sh", "-c", "(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo late; echo later >&2) & cat")
	cmd.Stdin = strings.NewReader("early\n")
	cmd.Stdout = &out
	cmd.Stderr = &out
	if err := new(sdk.Run).Exec(t.Context(), cmd); err != nil || out.String() != "early\nlate\nlater\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestExecFailsIfItsInputOrOutputDoes(t *testing.T) {
	broken := errors.New("broken")
	cmd := exec.Command("cat")
	cmd.Stdin = iotest.ErrReader(broken)
	if err := new(sdk.Run).Exec(t.Context(), cmd); !errors.Is(err, broken) {
		t.Errorf("with a bad input, got %v", err)
	}

	reader, writer := io.Pipe()
	reader.CloseWithError(broken)
	cmd = exec.Command("echo")
	cmd.Stdout = writer
	if err := new(sdk.Run).Exec(t.Context(), cmd); !errors.Is(err, broken) {
		t.Errorf("with a bad output, got %v", err)
	}
}

func TestExecCancelledWhileAChildHoldsThePipesHasNotSucceeded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		_, _ = reader.Read(make([]byte, 1))
		cancel()
	}()
	cmd := exec.Command("sh", "-c", "(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; echo; exec sleep 600) &")
	cmd.Stdout = writer
	if err := new(sdk.Run).Exec(ctx, cmd); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
