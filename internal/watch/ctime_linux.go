package watch

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime is when the file was last written or renamed. Unlike its modification time, a copy cannot keep it.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
