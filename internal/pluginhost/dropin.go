package pluginhost

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sidereal-scheduler/sidereal/internal/fswatch"
)

const dropInPrefix = "sidereal-plugin-"

// CheckName returns an error if name is not a valid plugin name. Paths are not valid, nor are the
// names of temporary files such as NAME.tmp and NAME~.
func CheckName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name == "" || strings.Trim(name, allowed) != "" {
		return fmt.Errorf("%q is not a valid plugin name; use letters, digits, - and _", name)
	}
	return nil
}

// dropInNames lists the plugins that have a file in dir, which need not exist.
func dropInNames(dir string) []string {
	entries, _ := os.ReadDir(dir) // Describe reports a folder that cannot be read.
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), dropInPrefix); ok && CheckName(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// dropInFiles returns the drop-ins in dir, by plugin name. It leaves out broken links.
func dropInFiles(dir string) map[string]fswatch.Stamp {
	files := map[string]fswatch.Stamp{}
	for _, name := range dropInNames(dir) {
		if file, err := findDropIn(dir, name); err == nil {
			files[name] = file
		}
	}
	return files
}

func findDropIn(dir, name string) (fswatch.Stamp, error) {
	if err := CheckName(name); err != nil {
		return fswatch.Stamp{}, err
	}
	file, err := statFile(filepath.Join(dir, dropInPrefix+name))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no plugin named %q; put its executable at %s", name, file.Path)
	}
	return file, err
}

// statFile returns the file's stamp. The stamp's Path is absolute, and is set even if the file is missing.
func statFile(path string) (fswatch.Stamp, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return fswatch.Stamp{}, err
	}
	file, err := fswatch.Stat(path)
	if err != nil {
		err = fmt.Errorf("cannot read %s: %w", path, err)
	}
	return file, err
}

// checkMode returns an error if the file's type or permissions forbid running it.
func checkMode(file fswatch.Stamp) error {
	switch {
	case file.Mode&syscall.S_IFMT != syscall.S_IFREG:
		return errors.New("it is not a regular file; put the built executable there")
	case file.Mode&0o002 != 0:
		return errors.New("it is world-writable, so anyone could change what runs; run chmod o-w on it")
	case file.Mode&0o111 == 0:
		return errors.New("it is not executable; run chmod +x on it")
	}
	return nil
}

func isScript(file fswatch.Stamp) bool {
	if checkMode(file) != nil {
		return false
	}
	source, err := os.Open(file.Path)
	if err != nil {
		return false
	}
	defer source.Close()
	var start [2]byte
	_, err = io.ReadFull(source, start[:])
	return err == nil && string(start[:]) == "#!"
}

func builtinNameError(name string, file fswatch.Stamp) error {
	return fmt.Errorf("cannot load %s: %q is a built-in plugin; give the file another name", file.Path, name)
}
