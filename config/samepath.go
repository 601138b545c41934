package config

import (
	"os"
	"path/filepath"
)

// SamePath reports whether two sources were read from the same file or folder,
// however their paths are spelled. A file need not exist, if its folder does.
func (s *Source) SamePath(other *Source) bool {
	if s.Abs == other.Abs || sameFile(s.Abs, other.Abs) {
		return true
	}
	return filepath.Base(s.Abs) == filepath.Base(other.Abs) && sameFile(filepath.Dir(s.Abs), filepath.Dir(other.Abs))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
