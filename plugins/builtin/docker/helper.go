package docker

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
)

//go:embed helper.sh
var helperScript string

// helper is a shell in a running container. It holds the state and result files, and signals the command's
// processes. If the plugin dies, it kills them. helper.sh has its functions.
type helper struct {
	*attempt
	container string
	// dir is the attempt's folder in the container, or "" if it has none.
	dir string
	// watching is true if the shell kills the command when the connection closes.
	watching bool

	conn    *client.HijackedResponse // Nil while there is no shell.
	output  *io.PipeReader
	replies *bufio.Scanner
}

// folderPrefix starts the folder name of each of the job's attempts. The attempt's id follows it.
func (h *helper) folderPrefix() string {
	sum := sha256.Sum256([]byte(h.run.Job))
	return fmt.Sprintf("sidereal-%x-", sum[:8])
}

// replyEnd follows each reply. A job cannot produce it by accident, because it has a NUL byte.
const replyEnd = "\x00end of reply\n"

func (h *helper) start(ctx context.Context) error {
	created, err := h.docker.ExecCreate(ctx, h.container, client.ExecCreateOptions{
		Cmd: []string{shell.Default, "-s", "sidereal-helper"}, User: h.job.user(), WorkingDir: "/",
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return err
	}
	attached, err := h.docker.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(writer, io.Discard, attached.Reader)
		writer.CloseWithError(err)
	}()
	h.conn = &attached.HijackedResponse
	h.output = reader
	h.replies = bufio.NewScanner(reader)
	h.replies.Buffer(nil, command.MaxFile)
	h.replies.Split(splitReply)
	setup := fmt.Sprintf("id=%s prefix=%s dir=%s\n%s", shell.SingleQuote(h.run.AttemptID), h.folderPrefix(), shell.SingleQuote(h.dir), helperScript)
	if h.watching {
		setup += "watch_plugin"
	}
	_, err = h.send(ctx, setup)
	return err
}

// splitReply looks only at the end of the data, because one request is in progress at a time.
func splitReply(data []byte, atEOF bool) (advance int, reply []byte, err error) {
	if reply, ok := bytes.CutSuffix(data, []byte(replyEnd)); ok {
		return len(data), reply, nil
	}
	if atEOF && len(data) > 0 {
		return 0, nil, errors.New(strings.TrimSpace(string(data[:min(len(data), 500)]))) // Docker says here why it could not start the shell.
	}
	return 0, nil, nil
}

// send runs a script in the shell, and returns its output. After an error, the shell is gone.
func (h *helper) send(ctx context.Context, script string) (string, error) {
	conn := h.conn
	defer context.AfterFunc(ctx, conn.Close)()
	// If this fails, so does the read, which has the better error.
	_, _ = io.WriteString(conn.Conn, script+"\nprintf '\\000end of reply\\n'\n")
	if h.replies.Scan() {
		return h.replies.Text(), nil
	}
	h.close()
	return "", cmp.Or(context.Cause(ctx), h.replies.Err(), errors.New("the helper shell has exited"))
}

// ask is like send, but starts a new shell if something in the container has killed the old one.
func (h *helper) ask(ctx context.Context, script string) (string, error) {
	if h.conn != nil {
		reply, err := h.send(ctx, script)
		if err == nil || errors.Is(err, bufio.ErrTooLong) {
			return reply, err
		}
	}
	if err := h.start(ctx); err != nil {
		return "", err
	}
	return h.send(ctx, script)
}

func (h *helper) close() {
	if h.conn != nil {
		h.conn.Close()
		h.output.Close()
		h.conn = nil
	}
}

// wrapperSetup returns a script that records the wrapper's process, so that the helper can find a
// command that clears its environment. The script exits if the helper has already stopped the attempt.
func (h *helper) wrapperSetup() string {
	if h.dir == "" {
		return ""
	}
	return fmt.Sprintf(`(read -r line </proc/$$/stat; printf '%%s\n' "$line") >%[1]s/command && [ ! -e %[1]s/stopped ] || exit 125`, shell.SingleQuote(h.dir))
}

// prepare ends what the job's earlier attempts left in the container, and creates this attempt's folder.
func (h *helper) prepare(ctx context.Context) error {
	folders, err := h.ask(ctx, "list_folders")
	if err != nil {
		return err
	}
	for folder := range strings.FieldsSeq(folders) {
		id := strings.TrimPrefix(path.Base(folder), h.folderPrefix())
		ended, err := h.run.AttemptEnded(ctx, id)
		if ended {
			h.run.Log.Info("ending the processes of an earlier attempt")
			_, err = h.ask(ctx, "end_leftover "+shell.SingleQuote(id)+" "+shell.SingleQuote(folder))
		}
		if err != nil {
			return err
		}
	}
	h.watching = true
	h.dir, err = h.ask(ctx, "watch_plugin; create_folder "+shell.SingleQuote(string(h.state)))
	return err
}

func (h *helper) readFile(ctx context.Context, name string) ([]byte, error) {
	reply, err := h.ask(ctx, "read_file "+shell.SingleQuote(name))
	kind, content, _ := strings.Cut(reply, "\n")
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, command.ErrTooLarge
	case err != nil:
		return nil, fmt.Errorf("it cannot be read: %s", err.Error()) // A missing socket must not count as a missing file.
	case kind == "missing":
		return nil, fs.ErrNotExist
	case kind != "file":
		return nil, command.ErrNotRegular
	}
	return []byte(content), nil
}

// waitForProcesses reports whether the command's processes exit within the limit. It gives up when cancelled is closed.
func (h *helper) waitForProcesses(ctx context.Context, limit time.Duration, cancelled <-chan struct{}) (bool, error) {
	deadline := time.After(limit)
	for {
		left, err := h.ask(ctx, "list_processes")
		if err != nil || left == "" {
			return err == nil, err
		}
		select {
		case <-time.After(pollInterval):
		case <-deadline:
			return false, nil
		case <-cancelled:
			return false, nil
		}
	}
}

// stop sends SIGTERM and, after the grace period, SIGKILL. It returns when the processes have exited.
func (h *helper) stop(ctx context.Context, grace time.Duration) error {
	if _, err := h.ask(ctx, "terminate"); err != nil {
		return err
	}
	if exited, err := h.waitForProcesses(ctx, grace, nil); exited || err != nil {
		return err
	}
	_, err := h.ask(ctx, "kill_all")
	return err
}
