package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/statelock"
)

// stateDir is the absolute path of the state folder.
type stateDir string

// StateDir returns the absolute path of the state folder. If no folder is given, it uses the default
// folder beside the config.
func StateDir(configPath, given string) (string, error) {
	dir, err := findStateDir(configPath, given)
	return string(dir), err
}

func findStateDir(configPath, given string) (stateDir, error) {
	if given != "" {
		dir, err := filepath.Abs(given)
		return stateDir(dir), err
	}
	dir, err := config.Dir(configPath)
	return stateDir(filepath.Join(dir, ".sidereal")), err
}

func (d stateDir) file(name string) string { return filepath.Join(string(d), name) }
func (d stateDir) database() string        { return d.file("sidereal.db") }
func (d stateDir) pluginCopies() string    { return d.file("plugin-copies") }
func (d stateDir) lastGood() string        { return d.file("last-good-config.json") }
func (d stateDir) nodeID() string          { return d.file("node-id") }
func (d stateDir) socket() string          { return client.SocketPath(string(d)) }

func (d stateDir) exists() bool      { return pathExists(string(d)) }
func (d stateDir) hasDatabase() bool { return pathExists(d.database()) }

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// lock creates the folder if necessary, and locks it against other engines. If another engine has
// the lock, the error includes remedy.
func (d stateDir) lock(remedy string) (*statelock.Lock, error) {
	lock, err := statelock.Acquire(string(d))
	if isHeldByAnother(err) {
		return nil, fmt.Errorf("%w; %s", err, remedy)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w; name a writable one with --state-dir", err)
	}
	d.writeGitignore()
	return lock, nil
}

func isHeldByAnother(err error) bool {
	_, held := errors.AsType[*statelock.HeldError](err)
	return held
}

// createLinkTarget creates the folder that d points to, if d is a symbolic link. Do not call it at
// startup, because a missing target may then be a volume that is not mounted yet.
func (d stateDir) createLinkTarget() {
	target, err := os.Readlink(string(d))
	if err != nil {
		return
	}
	if !filepath.IsAbs(target) {
		target = filepath.Dir(string(d)) + "/" + target // filepath.Join would resolve .. without following links.
	}
	_ = os.Mkdir(target, 0o700) // If the folder is still missing, locking it reports that.
}

// gitignore lists Sidereal's files one by one, because the folder may also contain files that Git should track.
const gitignore = `# Written by Sidereal. These files belong to the engine that runs here.
/.gitignore
/last-good-config.json*
/node-id
/plugin-copies/
/sidereal.db*
/sidereal.lock
/sidereal.sock
`

// writeGitignore writes .gitignore if it is missing or empty. The engine can run without it, so
// errors are ignored.
func (d stateDir) writeGitignore() {
	path := d.file(".gitignore")
	if info, err := os.Lstat(path); err != nil || info.Size() == 0 {
		_ = os.WriteFile(path, []byte(gitignore), 0o600)
	}
}

// writeLastGood saves src as the last good config, with its references unresolved. A later start
// uses it if the config file is invalid.
func (d stateDir) writeLastGood(src *config.Source) error {
	file, err := os.OpenFile(d.lastGood()+".new", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(src), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), d.lastGood())
}

// loadLastGood returns the last good config and its source. Both are nil if there is no usable saved
// config, or if it came from a different path than the current source.
func (d stateDir) loadLastGood(current *config.Source) (*config.Config, *config.Source) {
	src := d.readLastGood(current)
	if src == nil {
		return nil, nil
	}
	cfg, err := config.Parse(src)
	if err != nil {
		return nil, nil
	}
	return cfg, src
}

// readLastGood is like loadLastGood, but does not parse the config.
func (d stateDir) readLastGood(current *config.Source) *config.Source {
	var src config.Source
	content, err := os.ReadFile(d.lastGood())
	if err != nil || json.Unmarshal(content, &src) != nil || !src.SamePath(current) {
		return nil
	}
	return &src
}
