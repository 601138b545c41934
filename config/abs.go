package config

import (
	"os"
	"path/filepath"
	"strings"
)

// Abs is filepath.Abs, except that it reads .. as the operating system does:
// after a symbolic link, it is the parent of the link's target. Any other link
// stays in the path, so that one which is swapped later is followed.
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
