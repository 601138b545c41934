package pluginhost_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

func TestBadFilesAreRefusedWithCauseAndRemedy(t *testing.T) {
	t.Parallel()
	const sh = "#!/bin/sh\n"
	foreign := probeBuild(t, "")[:4096]
	foreign[18], foreign[19] = 0x2a, 0 // An ELF file for SuperH.
	f := newFixture(t)
	for name, c := range map[string]struct {
		content string
		mode    os.FileMode
		want    []string
	}{
		"writable": {sh, 0o777, []string{"world-writable", "chmod o-w"}},
		"plain":    {sh, 0o644, []string{"not executable", "chmod +x"}},
		"empty":    {"", 0o755, []string{"not a program for this machine"}},
		"text":     {"hello\n", 0o755, []string{"not a program for this machine", "#!"}},
		"foreign":  {string(foreign), 0o755, []string{"not a program for this machine", "GOARCH="}},
		"crlf":     {"#!/bin/sh\r\ntrue\r\n", 0o755, []string{"interpreter is missing", "LF"}},
		"exits":    {sh + "echo hello; echo usage >&2; exit 2", 0o755, []string{"exit status 2", "is it a Sidereal plugin?", "usage"}},
		"daemon":   {sh + "sleep 600 &", 0o755, []string{"exit status 0"}},
		"floods":   {sh + "yes", 0o755, []string{"64 KiB and no handshake"}},
		"future":   {sh + "echo '1|2|unix|x|grpc'; sleep 600", 0o755, []string{"protocol version 2", "rebuild"}},
		"tcp":      {sh + "echo '1|1|tcp|x|grpc'; sleep 600", 0o755, []string{"TCP", "unix socket"}},
		"netrpc":   {sh + "echo '1|1|unix|x|netrpc'; sleep 600", 0o755, []string{"net/rpc", "gRPC"}},
		"deaf":     {sh + `echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/x|grpc"; sleep 600`, 0o755, []string{"Describe call failed"}},
	} {
		path := f.write(name, []byte(c.content), c.mode)
		_, err := f.Describe(t.Context(), f.dir, name)
		wantError(t, err, false, append(c.want, path)...)
	}
	must(t, syscall.Mkfifo(filepath.Join(f.dir, "sidereal-plugin-fifo"), 0o755))
	for name, want := range map[string]string{
		"fifo":   "not a regular file",
		"absent": "put its executable at " + filepath.Join(f.dir, "sidereal-plugin-absent"),
		"a/../b": "not a valid plugin name",
	} {
		_, err := f.Describe(t.Context(), f.dir, name)
		wantError(t, err, false, want)
	}
	f.wantCount("crashed", 0)
	f.wantCount("loaded", 0)
	if left, _ := os.ReadDir(f.copyDir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestHangingFileCostsOneWait(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.StartTimeout = 3 * time.Second })
	starts := filepath.Join(t.TempDir(), "starts")
	f.write("hangs", []byte("#!/bin/sh\nsleep 600 & echo $! >>'"+starts+"'; wait"), 0o755)
	for range 2 {
		var callers sync.WaitGroup
		errs := make([]error, 5)
		for i := range errs {
			callers.Go(func() { _, errs[i] = f.Describe(t.Context(), f.dir, "hangs") })
		}
		callers.Wait()
		for _, err := range errs {
			wantError(t, err, false, "did not answer within 3s")
		}
	}
	pids := pidsIn(t, strings.Join(linesOf(starts), " "))
	if len(pids) != 1 {
		t.Errorf("it was started %d times", len(pids))
	}
	wantGone(t, pids...)
}

func TestHangingFileDelaysNothingElse(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(o *pluginhost.Options) { o.StartTimeout = time.Hour })
	f.write("slow", []byte("#!/bin/sh\necho $$; exec sleep 600"), 0o755)
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := f.Describe(ctx, f.dir, "slow")
		result <- err
	}()
	hanging := pidsIn(t, f.await("stderr=false", 1))
	mustRun(t, f.plugin("probe"), data{})
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	// It does not delay its own replacement either.
	f.watch()
	f.swap("slow", wrapper(t, "exec"), 0o755)
	mustRun(t, f.plugin("slow"), data{})
	awaitGone(t, hanging...)
}

func TestNames(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	path := f.write("loaded", wrapper(t, "exec"), 0o755)
	f.plugin("loaded")
	must(t, os.Remove(path))
	for _, name := range []string{"broken", "exec", "x.tmp", "x~", ""} {
		f.write(name, nil, 0o644)
	}
	if got, want := f.Names(f.dir), []string{"bare", "broken", "exec", "loaded", "probe", "scripted"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDeepStateFolderIsCleanedAndWorks(t *testing.T) {
	t.Parallel()
	deep := filepath.Join(t.TempDir(), strings.Repeat("a deep folder/", 30))
	for _, name := range []string{"plugin-copy1", "plugin-dir2", "not-ours"} {
		must(t, os.MkdirAll(filepath.Join(deep, name), 0o700))
	}
	f := newFixture(t, func(o *pluginhost.Options) { o.CopyDir = deep })
	if left, _ := os.ReadDir(deep); len(left) != 1 || left[0].Name() != "not-ours" {
		t.Errorf("after cleaning: %v", left)
	}
	f.write("deep", wrapper(t, `echo "$PLUGIN_UNIX_SOCKET_DIR:$SIDEREAL_PLUGIN_DIR"; exec`), 0o755)
	mustRun(t, f.plugin("deep"), data{})
	socketDir, pluginDir, _ := strings.Cut(strings.TrimSpace(f.await("stderr=false", 1)), ":")
	if _, err := os.Stat(socketDir); socketDir == "" || err == nil {
		t.Errorf("the socket's folder %q is still there", socketDir)
	}
	if pluginDir != f.dir {
		t.Errorf("the plugin was told that it is in %q", pluginDir)
	}
}
