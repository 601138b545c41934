package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/statelock"
)

// stateDir is the absolute path of the state folder.
type stateDir string

func findState(configPath, given string) (stateDir, error) {
	if given != "" {
		dir, err := filepath.Abs(given)
		return stateDir(dir), err
	}
	dir, err := config.Dir(configPath)
	return stateDir(filepath.Join(dir, ".sidereal")), err
}

func (d stateDir) file(name string) string { return filepath.Join(string(d), name) }

func (d stateDir) database() string { return d.file("sidereal.db") }

func (d stateDir) pluginCopies() string { return d.file("plugin-copies") }

func (d stateDir) lastGood() string { return d.file("last-good-config.json") }

func (d stateDir) exists() bool {
	_, err := os.Stat(string(d))
	return err == nil
}

func (d stateDir) hasDatabase() bool {
	_, err := os.Stat(d.database())
	return err == nil
}

// lock makes the folder if need be, and keeps other engines out of it.
func (d stateDir) lock(remedy string) (*statelock.Lock, error) {
	lock, err := statelock.Acquire(string(d))
	if _, held := errors.AsType[*statelock.HeldError](err); held {
		return nil, fmt.Errorf("%w; %s", err, remedy)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w; name a writable one with --state-dir", err)
	}
	d.writeGitignore()
	return lock, nil
}

// makeLinkTarget creates the folder that d leads to, if d is a symbolic link.
// It is not for a start, where a missing target may be a volume that is not mounted.
func (d stateDir) makeLinkTarget() {
	target, err := os.Readlink(string(d))
	if err != nil {
		return
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(string(d)) + "/" + target // Join would resolve .. without regard to links.
	}
	_ = os.Mkdir(target, 0o700) // If it is still missing, locking it fails and says so.
}

// gitignore names each file, since the folder may hold other files too.
const gitignore = `# Written by Sidereal. These files belong to the engine that runs here.
/.gitignore
/last-good-config.json*
/plugin-copies/
/sidereal.db*
/sidereal.lock
/sidereal.sock
`

// writeGitignore keeps a .gitignore that has any content. The engine can run without one, so it ignores errors.
func (d stateDir) writeGitignore() {
	path := d.file(".gitignore")
	if info, err := os.Lstat(path); err != nil || info.Size() == 0 {
		_ = os.WriteFile(path, []byte(gitignore), 0o600)
	}
}

// keepGood saves a config, with its references unresolved, for a start that finds a bad file.
func (d stateDir) keepGood(src *config.Source) error {
	file, err := os.OpenFile(d.lastGood()+".new", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(src), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), d.lastGood())
}

// goodFrom returns the last good config, if it came from the same path as like.
func (d stateDir) goodFrom(like *config.Source) (*config.Config, *config.Source, bool) {
	var src config.Source
	content, err := os.ReadFile(d.lastGood())
	if err != nil || json.Unmarshal(content, &src) != nil || !src.SamePath(like) {
		return nil, nil, false
	}
	cfg, err := config.Parse(&src)
	return cfg, &src, err == nil
}

// settings returns the config that says where an engine's store is: the file,
// or else the last good one, or else what can be read of the file, which may be nil.
func (d stateDir) settings(path string) *config.Config {
	cfg, src, err := config.Load(path)
	if err != nil {
		if good, _, ok := d.goodFrom(src); ok {
			return good
		}
	}
	return cfg
}

func (d stateDir) noStore() error {
	if pid, held := statelock.Holder(string(d)); held {
		return fmt.Errorf("an engine (process %d) is using %s, but its store is not there now; see the engine's log, and try again", pid, d)
	}
	return fmt.Errorf("there is no store in %s; start the scheduler first, or give the -f or --state-dir that it runs with", d)
}

// StateDir returns the state folder of a config: given, or else the one beside it.
func StateDir(configPath, given string) (string, error) {
	dir, err := findState(configPath, given)
	return string(dir), err
}
