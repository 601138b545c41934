// Package scaffold writes the source of a new plugin, in Go or Python.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/sidereal-scheduler/sidereal/plugins/python"
)

const moduleLine = "module github.com/sidereal-scheduler/sidereal"

//go:embed template
var templates embed.FS

// Checkout is a copy of Sidereal's source. A new plugin module gets the SDK from it.
type Checkout struct {
	// Dir is absolute.
	Dir string
	// Requirements is its go.mod without the module line. With the same versions, the new module can
	// build from the module cache that built Sidereal.
	Requirements string
	Sums         string
}

// FindCheckout returns the checkout that contains dir.
func FindCheckout(dir string) (*Checkout, error) {
	current, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(current); err != nil {
		return nil, err
	}
	for ; ; current = filepath.Dir(current) {
		mod, _ := os.ReadFile(filepath.Join(current, "go.mod")) // Most folders have none.
		if first, rest, _ := strings.Cut(string(mod), "\n"); strings.TrimSpace(first) == moduleLine {
			sums, err := os.ReadFile(filepath.Join(current, "go.sum"))
			return &Checkout{Dir: current, Requirements: strings.TrimSpace(rest), Sums: string(sums)}, err
		}
		if current == filepath.Dir(current) {
			return nil, fmt.Errorf("%s is not in a checkout of Sidereal", dir)
		}
	}
}

// values are what the templates read.
type values struct {
	Name string
	SDK  *Checkout
}

// WriteGo creates dir, which must not exist, and writes the Go module of a plugin with that name into it.
func WriteGo(dir, name string, sdk *Checkout) error {
	return create(dir, func() error {
		for _, file := range []string{"go.mod", "go.sum", "jobs.yaml", "main.go", "main_test.go"} {
			if err := render("go/"+file, values{name, sdk}, filepath.Join(dir, file), 0o644); err != nil {
				return err
			}
		}
		return nil
	})
}

// WritePython creates dir, which must not exist. It writes a jobs file, a Python plugin with that name,
// and a copy of the SDK into it.
func WritePython(dir, name string) error {
	plugins := filepath.Join(dir, "plugins")
	return create(dir, func() error {
		if err := fs.WalkDir(python.SDK, ".", copyTo(plugins)); err != nil {
			return err
		}
		return errors.Join(
			render("python/plugin", values{Name: name}, filepath.Join(plugins, "sidereal-plugin-"+name), 0o755),
			render("python/jobs.yaml", values{Name: name}, filepath.Join(dir, "jobs.yaml"), 0o644),
		)
	})
}

// copyTo copies the Python SDK's files. Unlike os.CopyFS, it never makes them writable by other users.
func copyTo(dir string) fs.WalkDirFunc {
	return func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Mkdir(filepath.Join(dir, path), 0o755)
		}
		content, err := python.SDK.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, path), content, 0o644)
	}
}

// create makes dir, and calls fill. If that fails, it removes dir.
func create(dir string, fill func() error) error {
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; remove it, or choose another name", dir)
	} else if err != nil {
		return err
	}
	if err := fill(); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

func render(name string, v values, path string, mode fs.FileMode) error {
	var text bytes.Buffer
	if err := template.Must(template.ParseFS(templates, "template/"+name+".tmpl")).Execute(&text, v); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), mode)
}
