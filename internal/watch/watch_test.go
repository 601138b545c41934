package watch

import (
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

func TestEachFileRunsOnceWhenItHasSettled(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("in/there.csv", "x")
		r.watch("in/*.csv")
		r.after(settle - time.Millisecond)
		r.after(time.Millisecond, "in/there.csv")
		for i := range 10 {
			r.write("in/slow.csv", strings.Repeat("x", i))
			r.after(settle - time.Second)
		}
		r.expect("in/slow.csv")
		r.write("in/there.csv", "longer")
		r.expect("in/there.csv")
		r.must(os.Chtimes(r.path("in/there.csv"), time.Time{}, time.Unix(1, 0)))
		r.expect("in/there.csv")
	})
}

func TestNothingButAChangeRunsAFileAgain(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("in/a.csv", "x")
		r.watch("in/*.csv")
		r.expect("in/a.csv")
		for _, globs := range [][]string{{"in/*.csv"}, {"in/*.txt"}, {"*/a.*"}, nil, {"elsewhere/*"}, {"in/*.csv"}} {
			r.watch(globs...)
			r.expect()
			r.restart()
			r.expect()
		}
		r.must(os.Chmod(r.path("in/a.csv"), 0o644))
		r.expect()
		// As after a remount or a restore: the same size and time, in another inode and folder.
		info, err := os.Stat(r.path("in/a.csv"))
		r.must(err)
		r.write("copy/a.csv", "x")
		r.must(os.Chtimes(r.path("copy/a.csv"), time.Time{}, info.ModTime()))
		r.move("in", "old")
		r.move("copy", "in")
		r.expect()
		r.must(os.Remove(r.path("in/a.csv")))
		r.expect()
		r.remembers(0)
	})
}

func TestADeletedFileIsForgotten(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("in/mon/a", "x")
		r.write("in/tue/a", "x")
		r.watch("in/*/*")
		r.expect("in/mon/a", "in/tue/a")
		r.stop()
		r.move("in/mon/a", "a")
		r.must(os.RemoveAll(r.path("in/tue")))
		r.restart()
		r.expect()
		r.remembers(0)
		r.move("a", "in/mon/a")
		r.expect("in/mon/a")
	})
}

func TestAnUnmountedFolderIsRemembered(t *testing.T) {
	for glob, name := range map[string]string{"in/*": "in/a", "in/*/*": "in/sub/a"} {
		scenario(t, func(r *fixture) {
			r.write(name, "x")
			r.watch(glob)
			r.expect(name)
			r.move("in", "share")
			r.expect()
			r.warnedOnce("cannot read its folder")
			r.must(os.Mkdir(r.path("in"), 0o700)) // The bare mount point.
			r.expect()
			r.restart()
			r.expect()
			r.must(os.Remove(r.path("in")))
			r.move("share", "in")
			r.expect()
			r.remembers(1)
		})
	}
}

func TestWhatAGlobMatches(t *testing.T) {
	scenario(t, func(r *fixture) {
		odd := []string{"in/line\nbreak.csv", "in/$(x) '\"${file:y}.csv"}
		if runtime.GOOS == "linux" {
			odd = append(odd, "in/\xff\xfe.csv")
		}
		for _, name := range append([]string{"in/.hidden.csv", "in/dir.csv/x", "in/a.txt", "in/b.txt", "target"}, odd...) {
			r.write(name, "x")
		}
		r.must(syscall.Mkfifo(r.path("in/fifo.csv"), 0o600))
		r.must(os.Symlink("../target", r.path("in/link.csv")))
		r.must(os.Symlink("nowhere", r.path("in/dangling.csv")))
		r.watch("in/*.csv")
		r.expect(append(odd, "in/link.csv")...)
		r.watch("in/.*", "in/[^a].txt", "in/*.txt", "in/*/x")
		r.expect("in/.hidden.csv by in/.*", "in/b.txt by in/[^a].txt", "in/a.txt by in/*.txt", "in/dir.csv/x by in/*/x")
	})
}

func TestARefusedBatchIsTriedLater(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("in/a", "x")
		r.write("in/b", "x")
		r.paused = "in/a"
		r.watch("in/a", "in/*")
		r.expect("in/b by in/*")
		r.must(os.Remove(r.path("in/b")))
		r.expect()
		r.remembers(0)
		r.set(&r.paused, "")
		r.expect("in/a by in/a")
	})
}

func TestAnErrorNeitherLosesNorRepeats(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.watch("in/*")
		for _, fault := range []string{"lost", "late"} {
			r.set(&r.fault, fault)
			r.write("in/"+fault, "x")
			r.expect("in/" + fault)
			r.warnedOnce("the store is down")
		}
	})
}

func TestANameThatHoldsASecretIsNotStored(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("in/hunter2.csv", "x")
		r.watch("in/*")
		r.expect()
		r.warnedOnce("in/hunter2.csv: its name contains")
		r.move("in/hunter2.csv", "in/a.csv")
		r.expect("in/a.csv")
	})
}

func TestAFileThatIsOpenForWritingWaits(t *testing.T) {
	scenario(t, func(r *fixture) {
		f, err := os.Create(r.path("in/a"))
		r.must(err)
		defer f.Close()
		if !new(fswatch.Watcher).IsOpenForWriting(f.Name()) && (runtime.GOOS != "linux" || os.Getenv("CI") != "true") {
			r.Skip("this file system has no leases")
		}
		r.watch("in/*")
		r.after(2 * openWarningDelay)
		r.warnedOnce("open for writing")
		r.must(f.Close())
		r.expect("in/a")
	})
}
