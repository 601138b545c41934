package config

import (
	"errors"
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

func TestSamePath(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.Mkdir("app", 0o700), os.Mkdir("other", 0o700), os.WriteFile("app/jobs.yaml", nil, 0o600),
		os.Symlink("app", "current"), os.Symlink("app/jobs.yaml", "link.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for paths, want := range map[[2]string]bool{
		{"app/jobs.yaml", "current/jobs.yaml"}:       true,
		{"app/jobs.yaml", "link.yaml"}:               true,
		{"app/deleted.yaml", "current/deleted.yaml"}: true,
		{"app", "current"}:                           true,
		{"app/jobs.yaml", "app/other.yaml"}:          false,
		{"app/jobs.yaml", "other/jobs.yaml"}:         false,
		{"app/jobs.yaml", "app"}:                     false,
	} {
		_, a, _ := Load(paths[0])
		_, b, _ := Load(paths[1])
		if got := a.SamePath(b); got != want {
			t.Errorf("%v: got %t", paths, got)
		}
	}
}
