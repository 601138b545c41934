package sdk

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
)

// stdio is the pipes of a command's standard streams. It replaces
// those of os/exec, which cannot be left to a process that outlives the command.
type stdio struct {
	outputs []*proc.Pipe

	// The rest is unset if the command's input is a file, or nothing.
	input                    io.Reader
	inputReader, inputWriter *os.File
	inputErr                 chan error
}

// devNull is the input of every command that has none. os/exec would open and close it for each command.
var devNull = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// connect gives cmd a pipe for each stream that is not a file. Call close even if it fails.
func (s *stdio) connect(cmd *exec.Cmd, run *Run) error {
	// As in os/exec, one writer for both streams gets them through one pipe.
	shared := cmd.Stdout != nil && reflect.ValueOf(cmd.Stdout).Comparable() && cmd.Stdout == cmd.Stderr
	bothToRun := cmd.Stdout == nil && cmd.Stderr == nil
	if err := s.connectOutput(&cmd.Stdout, run.Stdout); err != nil {
		return err
	}
	if shared {
		cmd.Stderr = cmd.Stdout
	}
	if err := s.connectOutput(&cmd.Stderr, run.Stderr); err != nil {
		return err
	}
	if bothToRun {
		proc.Merge(s.outputs)
	}
	if cmd.Stdin == nil {
		if null, err := devNull(); err == nil { // Otherwise os/exec tries to open it.
			cmd.Stdin = null
		}
		return nil
	}
	if _, isFile := cmd.Stdin.(*os.File); isFile {
		return nil
	}
	r, w, err := proc.NewInputPipe()
	if err != nil {
		return err
	}
	s.input = cmd.Stdin
	s.inputReader, s.inputWriter = r, w
	cmd.Stdin = r
	return nil
}

func (s *stdio) connectOutput(stream *io.Writer, fallback io.Writer) error {
	if _, isFile := (*stream).(*os.File); isFile {
		return nil
	}
	to := *stream
	if to == nil {
		to = fallback
	}
	if to == nil {
		return nil
	}
	pipe, err := proc.NewPipe(to)
	if err != nil {
		return err
	}
	*stream = pipe.Child
	s.outputs = append(s.outputs, pipe)
	return nil
}

// startCopying must be called after the command has started.
func (s *stdio) startCopying() {
	for _, pipe := range s.outputs {
		pipe.StartCopying()
	}
	if s.input == nil {
		return
	}
	s.inputReader.Close()
	s.inputErr = make(chan error, 1)
	go func() {
		defer s.inputWriter.Close()
		// Only a read error counts: a command need not read all its input.
		_, _ = io.Copy(s.inputWriter, errorRecorder{s.input, s.inputErr})
	}()
}

// waitForOutputs waits until every process has closed the output pipes, ctx ends or the limit passes.
func (s *stdio) waitForOutputs(ctx context.Context, limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for _, pipe := range s.outputs {
		select {
		case <-pipe.Done():
		case <-ctx.Done():
			return
		case <-timer.C:
			return
		}
	}
}

// close forwards the output so far, and returns the first error of a reader or a writer.
func (s *stdio) close() (err error) {
	if s.input != nil {
		s.inputReader.Close()
		s.inputWriter.Close()
	}
	select {
	case err = <-s.inputErr:
	default:
	}
	for _, pipe := range s.outputs {
		err = cmp.Or(err, pipe.Detach())
	}
	return err
}

// errorRecorder sends its reader's failure to a channel.
type errorRecorder struct {
	reader io.Reader
	failed chan<- error
}

func (r errorRecorder) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	if err != nil && err != io.EOF {
		r.failed <- err
	}
	return n, err
}
