package pgtest

import (
	"context"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const waitTimeout = 2 * time.Minute

// find returns a program on the PATH, or else in the last folder that matches a pattern.
func find(tb testing.TB, name, pattern string) string {
	tb.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	paths, _ := filepath.Glob(filepath.Join(pattern, name)) // The pattern is valid.
	if len(paths) == 0 {
		if os.Getenv("CI") == "true" {
			tb.Fatal(name + " is not installed")
		}
		tb.Skip(name + " is not installed")
	}
	return paths[len(paths)-1]
}

// folder holds a server's files. Servers refuse to run as root, so under root it belongs to another user.
type folder struct {
	path  string
	owner *syscall.Credential
}

func newFolder(tb testing.TB) *folder {
	tb.Helper()
	path, err := os.MkdirTemp("", "pgtest") //nolint:usetesting // Another user cannot reach a test's own folder.
	must(tb, err)
	tb.Cleanup(func() { must(tb, os.RemoveAll(path)) })
	f := &folder{path: path}
	if os.Geteuid() == 0 {
		account, err := user.Lookup("postgres")
		if err != nil {
			account, err = user.Lookup("nobody")
		}
		must(tb, err)
		uid, _ := strconv.Atoi(account.Uid) // Both are numbers on Unix.
		gid, _ := strconv.Atoi(account.Gid)
		f.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		must(tb, os.Chown(path, uid, gid))
	}
	return f
}

// write makes a file that the folder's owner can read, and returns its path.
func (f *folder) write(tb testing.TB, name, content string) string {
	tb.Helper()
	path := filepath.Join(f.path, name)
	must(tb, os.WriteFile(path, []byte(content), 0o600))
	if f.owner != nil {
		must(tb, os.Chown(path, int(f.owner.Uid), int(f.owner.Gid)))
	}
	return path
}

func (f *folder) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = f.path
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: f.owner, Setpgid: true}
	return cmd
}

// supervisorScript runs a server until its standard input closes, which happens however the test binary
// ends. It exits when the server does.
const supervisorScript = `signal=$1; shift; exec 3<&0
"$@" & server=$!
(read -r _ <&3; kill -s "$signal" "$server") & watcher=$!
wait "$server"; kill "$watcher" 2>/dev/null`

// process is a server that runs under supervisorScript.
type process struct {
	supervisorInput io.Closer
	log             string
	exited          chan struct{}
}

// start runs a server. signal names the signal that stops it.
func (f *folder) start(tb testing.TB, signal string, command ...string) *process {
	tb.Helper()
	log, err := os.Create(filepath.Join(f.path, "log"))
	must(tb, err)
	defer log.Close()
	cmd := f.command("/bin/sh", append([]string{"-c", supervisorScript, "supervisor", signal}, command...)...)
	cmd.Stdout = log
	cmd.Stderr = log
	supervisorInput, err := cmd.StdinPipe()
	must(tb, err)
	must(tb, cmd.Start())
	p := &process{supervisorInput, log.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The log has the reason for an exit.
		close(p.exited)
	}()
	return p
}

func (p *process) stop() {
	if p != nil {
		_ = p.supervisorInput.Close() // It is closed already if the server has exited.
		<-p.exited
	}
}

// await returns once the server runs a query.
func (p *process) await(tb testing.TB, d Database) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), waitTimeout)
	defer cancel()
	for {
		conn, err := pgx.Connect(ctx, d.URL())
		if err == nil {
			err = conn.Ping(ctx)
			_ = conn.Close(ctx) // It was only a probe.
		}
		if err == nil {
			return
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-p.exited:
		case <-ctx.Done():
		}
		log, _ := os.ReadFile(p.log) // The failure is reported with or without it.
		tb.Fatalf("the server did not start: %v\n%s", err, log)
	}
}
