// Package scaffold writes the Go module of a new plugin.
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

// Write creates dir, which must not exist, and writes the source of a plugin with that name into it.
func Write(dir, name string, sdk *Checkout) error {
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; remove it, or choose another name", dir)
	} else if err != nil {
		return err
	}
	values := struct {
		Name string
		SDK  *Checkout
	}{name, sdk}
	for _, t := range template.Must(template.ParseFS(templates, "template/*")).Templates() {
		var text bytes.Buffer
		err := t.Execute(&text, values)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, strings.TrimSuffix(t.Name(), ".tmpl")), text.Bytes(), 0o644)
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(dir))
		}
	}
	return nil
}
