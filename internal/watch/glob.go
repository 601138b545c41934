package watch

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

// rule is a watch, with its glob taken apart.
type rule struct {
	*config.WatchTrigger
	// root is the deepest folder that has no wildcard, and parts are the patterns of the levels below it.
	root  string
	parts []string
}

func newRule(watch *config.WatchTrigger) *rule {
	r := &rule{WatchTrigger: watch, root: "/", parts: strings.Split(filepath.Clean(watch.Glob), "/")[1:]}
	for ; len(r.parts) > 1; r.parts = r.parts[1:] {
		name, plain := literal(r.parts[0])
		if !plain {
			break
		}
		r.root = filepath.Join(r.root, name)
	}
	return r
}

// resolved returns the rule to use now. If the config's folder is reached through
// a symbolic link, ../in may be beside the link's target or beside the link. The
// first is what a command sees, however the config's path is spelled, so it is
// used if it exists.
func (r *rule) resolved() *rule {
	if r.Parent == "" {
		return r
	}
	parent, err := config.Abs(r.Parent)
	if err != nil {
		return r
	}
	below, _ := filepath.Rel(filepath.Clean(r.Parent), r.root) // Both are absolute.
	physical := &rule{WatchTrigger: r.WatchTrigger, root: filepath.Join(parent, below), parts: r.parts}
	if _, err := os.Stat(physical.root); missing(err) {
		return r
	}
	return physical
}

// Matches reports whether a watch takes the file at an absolute path.
func Matches(watch *config.WatchTrigger, path string) bool {
	return newRule(watch).resolved().matches(path)
}

func (r *rule) matches(path string) bool {
	below, err := filepath.Rel(r.root, path)
	return err == nil && filepath.IsLocal(below) && slices.EqualFunc(r.parts, strings.Split(below, "/"), fits)
}

// literal returns the one name that a pattern matches, if it has no wildcard.
func literal(pattern string) (name string, ok bool) {
	var b []byte
	for i := 0; i < len(pattern); i++ {
		if strings.IndexByte("*?[", pattern[i]) >= 0 {
			return "", false
		}
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		b = append(b, pattern[i])
	}
	return string(b), true
}

// fits matches as a shell does: only a leading dot matches one.
func fits(pattern, name string) bool {
	if name[0] == '.' && !strings.HasPrefix(pattern, ".") {
		return false
	}
	ok, _ := filepath.Match(pattern, name) // The config refuses a malformed one.
	return ok
}

// listing is one look at all that a job watches, by path.
type listing struct {
	files   map[string]found
	folders map[string]folder
}

// found is a regular file, with the first rule that it matches.
type found struct {
	path    string
	rule    *rule
	version version
	place   fswatch.FileID
}

type folder struct {
	place fswatch.FileID
	empty bool
}

// walk adds what parts match under dir. It goes on past an error, and returns the first.
func (l *listing) walk(r *rule, dir string, parts []string) error {
	names, at, err := readFolder(dir)
	if err != nil {
		return err
	}
	l.folders[dir] = folder{at, len(names) == 0}
	for _, name := range names {
		if !fits(parts[0], name) {
			continue
		}
		path := filepath.Join(dir, name)
		var trouble error
		if len(parts) > 1 {
			trouble = l.walk(r, path, parts[1:])
		} else if _, taken := l.files[path]; !taken {
			var info os.FileInfo
			info, trouble = os.Stat(path)
			if trouble == nil && info.Mode().IsRegular() {
				l.files[path] = found{path, r, versionOf(info), at}
			}
		}
		if !missing(trouble) {
			err = cmp.Or(err, trouble)
		}
	}
	return err
}

func readFolder(dir string) ([]string, fswatch.FileID, error) {
	// Without O_DIRECTORY, a FIFO that matches would wait for a writer.
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, fswatch.FileID{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, fswatch.FileID{}, err
	}
	names, err := f.Readdirnames(0)
	return names, fswatch.IDOf(info), err
}
