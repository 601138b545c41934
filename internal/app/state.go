package app

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/sidereal-scheduler/sidereal/config"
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

// lock makes the folder if need be, and keeps other engines out of it. The
// kernel lets go of the lock however the process ends.
func (d stateDir) lock(remedy string) (unlock func(), err error) {
	file, err := d.openLock()
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w; name a writable one with --state-dir", err)
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		file.Close()
		holder, _ := os.ReadFile(file.Name())
		return nil, fmt.Errorf("another engine (process %s) is already using the state folder %s; %s", holder, d, remedy)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("lock the state folder %s: %w", d, err)
	}
	// The id only serves the message above, so a full disk need not stop the start.
	_ = os.WriteFile(file.Name(), []byte(strconv.Itoa(os.Getpid())), 0o600)
	return func() { file.Close() }, nil
}

func (d stateDir) openLock() (*os.File, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	// An empty folder was made for us, perhaps as a volume of another owner. Any
	// other may be shared, and is left as it is: our own files are private.
	entries, _ := os.ReadDir(string(d))
	if info, err := os.Stat(string(d)); err == nil && len(entries) == 0 && info.Mode()&os.ModeSticky == 0 {
		_ = os.Chmod(string(d), 0o700)
	}
	return os.OpenFile(d.file("sidereal.lock"), os.O_CREATE|os.O_RDWR, 0o600)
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
	if err != nil || json.Unmarshal(content, &src) != nil || src.Abs != like.Abs {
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
	return fmt.Errorf("there is no store in %s; start the scheduler first, or give the -f or --state-dir that it runs with", d)
}

// StateDir returns the state folder of a config: given, or else the one beside it.
func StateDir(configPath, given string) (string, error) {
	dir, err := findState(configPath, given)
	return string(dir), err
}
