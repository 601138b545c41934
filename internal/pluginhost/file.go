package pluginhost

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sidereal-scheduler/sidereal/internal/proc"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	filePrefix   = "sidereal-plugin-"
	copyPrefix   = "plugin-copy"
	tempPrefix   = "plugin-temp-"
	socketPrefix = "plugin-dir" // go-plugin's choice.
)

// errChanged means that a load was overtaken: the file is no longer what was seen.
var errChanged = errors.New("it keeps changing; try again once it is written")

// dropIns lists the names of the drop-ins in dir, which need not exist.
func dropIns(dir string) []string {
	entries, _ := os.ReadDir(dir) // Describe reports a folder that cannot be read.
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), filePrefix); ok && CheckName(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// CheckName refuses what cannot name a plugin: paths, and the likes of NAME.tmp and NAME~.
func CheckName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name == "" || strings.Trim(name, allowed) != "" {
		return fmt.Errorf("%q cannot name a plugin; use letters, digits, - and _", name)
	}
	return nil
}

// stamp is a file as it was seen once. Any write, chmod or swap changes it.
// The zero stamp stands for a built-in.
type stamp struct {
	path              string
	inode             uint64
	size              int64
	mode              uint32
	modified, changed unix.Timespec
}

func stampOf(dir, name string) (stamp, error) {
	if err := CheckName(name); err != nil {
		return stamp{}, err
	}
	file, err := stampAt(filepath.Join(dir, filePrefix+name))
	if errors.Is(err, fs.ErrNotExist) {
		return stamp{}, fmt.Errorf("no plugin named %q; put its executable at %s", name, file.path)
	}
	return file, err
}

// stampAt sets the stamp's path even if there is no file.
func stampAt(path string) (stamp, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return stamp{}, err
	}
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return stamp{path: path}, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return newStamp(path, &stat), nil
}

func newStamp(path string, stat *unix.Stat_t) stamp {
	//nolint:unconvert // Mode is narrower on macOS.
	return stamp{path, stat.Ino, stat.Size, uint32(stat.Mode), stat.Mtim, stat.Ctim}
}

// check refuses a file that must not be run, whatever is in it.
func (s stamp) check() error {
	switch {
	case s.mode&unix.S_IFMT != unix.S_IFREG:
		return errors.New("it is not a regular file; put the built executable there")
	case s.mode&0o002 != 0:
		return errors.New("it is world-writable, so anyone could change what runs; run chmod o-w on it")
	case s.mode&0o111 == 0:
		return errors.New("it is not executable; run chmod +x on it")
	}
	return nil
}

// program checks the file, and returns a copy of it to run.
func (s stamp) program(private string, seed maphash.Seed) (program, error) {
	if err := s.check(); err != nil {
		return program{}, err
	}
	var hash maphash.Hash // SHA-256 would be a quarter of the engine's start.
	hash.SetSeed(seed)
	path, err := s.copyTo(private, &hash)
	if err != nil {
		return program{}, passing{fmt.Errorf("copy it to %s: %w", private, err)}
	}
	env := []string{proto.DirVar + "=" + filepath.Dir(s.path)}
	return program{path: path, args: []string{path}, env: env, copy: true, digest: hash.Sum64()}, nil
}

// copyTo copies the file to a folder of its own under dir, since a running
// program cannot be overwritten, and to hash. It returns the copy's path.
func (s stamp) copyTo(dir string, hash io.Writer) (string, error) {
	source, err := os.OpenFile(s.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errChanged
	} else if err != nil {
		return "", err
	}
	defer source.Close()
	folder, err := os.MkdirTemp(dir, copyPrefix)
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, filepath.Base(s.path))
	err = writeCopy(path, io.TeeReader(io.LimitReader(source, s.size), hash))
	var stat unix.Stat_t
	if unix.Fstat(int(source.Fd()), &stat) != nil || newStamp(s.path, &stat) != s {
		err = errChanged
	}
	if err != nil {
		removeCopy(path)
		return "", err
	}
	return path, nil
}

func writeCopy(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o500)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func removeCopy(path string) { _ = os.RemoveAll(filepath.Dir(path)) }

// removeLeftovers removes only what a Host makes, in case dir is shared after all.
func removeLeftovers(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, copyPrefix) || strings.HasPrefix(name, socketPrefix) || strings.HasPrefix(name, tempPrefix) {
			removeLeftover(filepath.Join(dir, name))
		}
	}
}

// removeLeftover ignores errors, since the next start tries again.
func removeLeftover(path string) {
	if target, err := os.Readlink(path); err == nil {
		switch filepath.Base(path) {
		case filepath.Base(target):
			_ = os.RemoveAll(target)
		case tempPrefix + filepath.Base(target):
			proc.Temp(target).Remove()
		}
	}
	_ = os.RemoveAll(path)
}

// noteTemp links to a process's temporary paths from the private folder, so that
// they are found after a kill -9. It returns the path to remove.
func noteTemp(temp proc.Temp, private string) string {
	link := filepath.Join(private, tempPrefix+filepath.Base(string(temp)))
	_ = os.Symlink(string(temp), link) // A full disk is no reason not to start.
	return link
}

// socketBase is where to make sockets' folders: the private folder, unless it is too deep or full.
func socketBase(private string) string {
	// A socket's path has 104 bytes on macOS, and go-plugin adds up to 38.
	const maxLength = 64
	dirs := slices.DeleteFunc([]string{private, os.TempDir()}, func(dir string) bool { return len(dir) > maxLength })
	return proc.FirstWritable(dirs...)
}

// noteSocketDir links to a socket's folder from the private folder, so that it
// is found after a kill -9. It returns the path to remove.
func noteSocketDir(dir, private string) string {
	link := filepath.Join(private, filepath.Base(dir))
	if os.Symlink(dir, link) != nil { // As when the folder is there itself.
		return dir
	}
	return link
}
