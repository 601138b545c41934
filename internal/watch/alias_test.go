package watch

import (
	"os"
	"strings"
	"testing"
	"time"
)

func (r *fixture) link(name, target string) {
	r.must(os.RemoveAll(r.path(name)))
	r.must(os.Symlink(r.path(target), r.path(name)))
}

// restartIn starts a new watcher with the config in another folder.
func (r *fixture) restartIn(dir string) {
	r.configDir = dir
	r.restart()
}

func TestAFileIsTheSameThroughAnyPath(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("in/a", "x")
		r.link("link", ".")
		r.watch("in/*")
		r.expect("in/a")
		r.restartIn("link")
		r.expect()
		r.write("in/b", "x")
		r.write("in/a", "changed")
		r.expect("link/in/a", "link/in/b")
		r.remembers(2)
		r.restartIn(".")
		r.expect()
		r.must(os.Remove(r.path("in/a")))
		r.move("in/b", "b")
		r.expect()
		r.remembers(0)
		r.move("b", "in/b")
		r.expect("in/b")
	})
}

func TestAFileIsTheSameAfterItsOldPathHasGone(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("in/a", "x")
		for _, release := range []string{"v1", "v2"} {
			r.must(os.Mkdir(r.path(release), 0o700))
			r.link(release+"/in", "in")
		}
		r.configDir = "v1"
		r.watch("in/*")
		r.expect("v1/in/a")
		r.stop()
		r.must(os.RemoveAll(r.path("v1")))
		for path, file := range r.seen { // A reboot gives the device another number.
			fields := strings.Fields(file.Stamp)
			fields[2] += "1"
			file.Stamp = strings.Join(fields, " ")
			r.seen[path] = file
		}
		r.link("current", "v2")
		r.restartIn("current")
		r.expect()
		r.remembers(1)
		r.must(os.Remove(r.path("in/a")))
		r.expect()
		r.remembers(0)
	})
}

func TestASwappedLinkIsFollowed(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("v1/in/a", "x")
		r.write("v2/in/b", "x")
		r.link("current", "v1")
		r.configDir = "current"
		r.watch("in/*")
		r.expect("current/in/a")
		r.link("current", "v2")
		r.expect("current/in/b")
	})
}

func TestALookalikeInAnotherFolderRuns(t *testing.T) {
	scenario(t, func(r *fixture) {
		for _, name := range []string{"one/in/a", "two/in/a"} {
			r.write(name, "x")
			r.must(os.Chtimes(r.path(name), time.Time{}, time.Unix(1, 0)))
		}
		r.configDir = "one"
		r.watch("in/*")
		r.expect("one/in/a")
		r.restartIn("two")
		r.expect("two/in/a")
	})
}

func TestAFolderThatMovesToAnotherWatchRunsAgain(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("in/batch/a", "x")
		r.must(os.Mkdir(r.path("approved"), 0o700))
		r.watch("in/*/*", "approved/*/*")
		r.expect("in/batch/a by in/*/*")
		r.move("in/batch", "approved/batch")
		r.expect("approved/batch/a by approved/*/*")
	})
}

func TestAGlobAboveTheConfigsFolder(t *testing.T) {
	scenario(t, func(r *fixture) {
		r.write("app/conf/jobs.yaml", "")
		r.write("app/inbox/a", "x")
		r.write("in/b", "x")
		r.link("link", "app/conf")
		r.configDir = "link"
		r.watch("../inbox/*")
		r.expect("app/inbox/a")
		r.restartIn("app/conf")
		r.expect()
		r.restartIn("link")
		r.watch("../in/*") // It exists only beside the link.
		r.expect("in/b")
	})
}
