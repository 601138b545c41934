package config

import (
	"os"
	"path/filepath"
	"strings"
)

// Abs is like filepath.Abs, but resolves ".." as the operating system does: after a symbolic link,
// it means the parent of the link's target. Other links stay in the path, so that a link that is
// replaced later is still followed.
func Abs(path string) (string, error) {
	lexical, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		workingDir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = workingDir + "/" + path
	}
	cut := strings.LastIndex(path+"/", "/../")
	if cut < 0 {
		return lexical, nil
	}
	cut += len("/..")
	parent, rest := path[:cut], path[cut:]
	physical, err := filepath.EvalSymlinks(parent)
	cleaned, _ := filepath.EvalSymlinks(filepath.Clean(parent))
	if err != nil || physical == cleaned {
		return lexical, nil //nolint:nilerr // Whoever opens the path reports that it is missing.
	}
	return filepath.Join(physical, rest), nil
}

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
