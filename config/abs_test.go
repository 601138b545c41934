package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAbsReadsParentsAsTheSystemDoes(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.MkdirAll(root+"/app/conf/sub", 0o700)
	}
	if err == nil {
		err = os.Symlink("app/conf", root+"/link")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(root + "/link")
	for path, want := range map[string]string{
		"jobs.yaml":                 "/link/jobs.yaml",
		"sub/../jobs.yaml":          "/link/jobs.yaml",
		"missing/../jobs.yaml":      "/link/jobs.yaml",
		"..data/jobs.yaml":          "/link/..data/jobs.yaml",
		"..":                        "/app",
		"../jobs.yaml":              "/app/jobs.yaml",
		"../../link/jobs.yaml":      "/link/jobs.yaml",
		root + "/link/../jobs.yaml": "/app/jobs.yaml",
	} {
		if got, err := Abs(path); got != root+want || err != nil {
			t.Errorf("Abs(%q) = %q, %v; want it to end in %s", path, got, err, want)
		}
	}
}
