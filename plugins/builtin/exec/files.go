package exec

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// fileSlots limits how many runs create or remove a state file at once. Each of
// them occupies a thread, and at the process limit no new thread can be created.
var fileSlots = make(chan struct{}, 4)

func takeFileSlot() (release func()) {
	fileSlots <- struct{}{}
	return func() { <-fileSlots }
}

// runFiles is the folder with a command's state file and result file. The command may write a new
// file there and rename it. The result file exists only if the command creates it.
type runFiles struct {
	dir   string // Empty if there was no space for it.
	given command.State
	owner *syscall.Credential // Nil for the plugin's own user.
}

// newRunFiles does not fail for lack of space if the job has no state, so that
// an alert about a full disk can run. The paths are then unusable, and a command
// that tries to use them gets an error.
func newRunFiles(run *sdk.Run, owner *syscall.Credential) (*runFiles, error) {
	given, err := command.LoadState(run)
	if err != nil {
		return nil, err
	}
	f := &runFiles{given: given, owner: owner}
	err = f.write(run)
	if err == nil {
		return f, f.chown()
	}
	f.remove()
	if !given.IsEmpty() {
		return nil, err
	}
	run.Log.Warn("SIDEREAL_STATE_FILE and SIDEREAL_RESULT_FILE cannot be used in this run", "error", err)
	return &runFiles{}, nil
}

func (f *runFiles) write(run *sdk.Run) error {
	defer takeFileSlot()()
	dir, err := run.MkdirTemp()
	if err != nil {
		return err
	}
	f.dir = dir
	file, err := openFile(f.statePath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.Write(f.given)
	return cmp.Or(err, file.Close())
}

// openFile is os.OpenFile without the attempt to add the file to the runtime's poller. That attempt
// takes up to five system calls, and fails for a regular file.
func openFile(path string, flags int) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, 0o600)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

func (f *runFiles) statePath() string { return filepath.Join(f.dir, command.StateFile) }

// chown gives the file to the command's user. If that fails, it removes the file.
func (f *runFiles) chown() error {
	if f.owner == nil {
		return nil
	}
	// The folder is changed last, so that its new owner cannot replace the file with a link first.
	for _, path := range []string{f.statePath(), f.dir} {
		if err := os.Chown(path, int(f.owner.Uid), int(f.owner.Gid)); err != nil {
			f.remove()
			return err
		}
	}
	return nil
}

func (f *runFiles) save(run *sdk.Run) error {
	if f.dir == "" {
		return nil
	}
	return command.SaveFiles(run, f.given, f.read)
}

// read accepts only a file that the command could have written, because the plugin may have more rights.
func (f *runFiles) read(name string) ([]byte, error) {
	file, err := os.OpenFile(filepath.Join(f.dir, name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, command.ErrNotRegular
	case f.owner != nil && info.Sys().(*syscall.Stat_t).Uid != f.owner.Uid:
		return nil, errors.New("it does not belong to the command's user")
	case info.Size() > command.MaxFile:
		return nil, command.ErrTooLarge
	}
	text := make([]byte, info.Size())
	_, err = io.ReadFull(file, text)
	return text, err
}

func (f *runFiles) remove() {
	if f.dir == "" {
		return
	}
	defer takeFileSlot()()
	// Two system calls are usually enough. Another user's folder needs RemoveAll, which does not follow links.
	if f.owner != nil || syscall.Unlink(f.statePath()) != nil || syscall.Rmdir(f.dir) != nil {
		_ = os.RemoveAll(f.dir) // Anything left is removed when the plugin exits.
	}
}
