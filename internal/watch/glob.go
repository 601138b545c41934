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

// rule is a watch trigger, with its glob split into path elements.
type rule struct {
	*config.WatchTrigger
	// root is the deepest folder that has no wildcard, and parts are the patterns of the levels below it.
	root  string
	parts []string
}

func newRule(watch *config.WatchTrigger) *rule {
	r := &rule{WatchTrigger: watch, root: "/", parts: strings.Split(filepath.Clean(watch.Glob), "/")[1:]}
	for ; len(r.parts) > 1; r.parts = r.parts[1:] {
		name, isLiteral := literalName(r.parts[0])
		if !isLiteral {
			break
		}
		r.root = filepath.Join(r.root, name)
	}
	return r
}

// resolved returns the rule to use now. If the config's folder is reached through
// a symbolic link, ../in may be beside the link's target or beside the link. A command
// always sees the folder beside the target, so that one is used if it exists.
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
	if _, err := os.Stat(physical.root); isNotExist(err) {
		return r
	}
	return physical
}

// Matches reports whether an absolute path matches a watch trigger.
func Matches(watch *config.WatchTrigger, path string) bool {
	return newRule(watch).resolved().matches(path)
}

func (r *rule) matches(path string) bool {
	below, err := filepath.Rel(r.root, path)
	return err == nil && filepath.IsLocal(below) && slices.EqualFunc(r.parts, strings.Split(below, "/"), matchName)
}

// literalName returns the only name that a pattern matches, if it has no wildcard.
func literalName(pattern string) (name string, ok bool) {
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

// matchName matches as a shell does: a name that starts with a dot needs a pattern that does too.
func matchName(pattern, name string) bool {
	if name[0] == '.' && !strings.HasPrefix(pattern, ".") {
		return false
	}
	ok, _ := filepath.Match(pattern, name) // The config rejects a malformed pattern.
	return ok
}

// listing is the result of one scan: the matching files and the folders that were read, by path.
type listing struct {
	files   map[string]listedFile
	folders map[string]folder
}

// listedFile is a regular file, with the first rule that it matches.
type listedFile struct {
	path     string
	rule     *rule
	version  version
	folderID fswatch.FileID
}

type folder struct {
	folderID fswatch.FileID
	empty    bool
}

// walk adds the files under dir that match parts. It continues after an error, and returns the first one.
func (l *listing) walk(r *rule, dir string, parts []string) error {
	names, folderID, err := readFolder(dir)
	if err != nil {
		return err
	}
	l.folders[dir] = folder{folderID, len(names) == 0}
	for _, name := range names {
		if !matchName(parts[0], name) {
			continue
		}
		path := filepath.Join(dir, name)
		var entryErr error
		if len(parts) > 1 {
			entryErr = l.walk(r, path, parts[1:])
		} else if _, listed := l.files[path]; !listed {
			var info os.FileInfo
			info, entryErr = os.Stat(path)
			if entryErr == nil && info.Mode().IsRegular() {
				l.files[path] = listedFile{path, r, versionOf(info), folderID}
			}
		}
		if !isNotExist(entryErr) {
			err = cmp.Or(err, entryErr)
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
