package cli

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/config"
)

// schemaFile must match the name in the first line of starter.yaml.
const schemaFile = "jobs.schema.json"

//go:embed starter.yaml
var starter string

func newInit(c *console) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a starter jobs file, and its schema for editors",
		Long: `Write a commented jobs file with one example job, and ` + schemaFile + ` next
to it. No file is ever overwritten.`,
		Example: `  sidereal init
  sidereal init -f deploy/jobs.yaml`,
		Args:              expectArgs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := writeStarter(path)
			if err != nil {
				return err
			}
			c.printf("wrote %s", file)
			if err := c.writeSchema(cmd.Context(), filepath.Dir(file)); err != nil {
				return err
			}
			if path == defaultConfigPath {
				c.printf("Start it with: sidereal run")
			} else {
				c.printf("Start it with: sidereal run -f %s", path)
			}
			return nil
		},
	}
	configFlag(cmd, &path)
	return cmd
}

// writeStarter writes the file at path, or jobs.yaml in it if it is a folder.
func writeStarter(path string) (file string, err error) {
	dir, err := config.Dir(path)
	if err != nil {
		return "", err
	}
	file = path
	if abs, _ := config.Abs(path); abs == dir { // Abs cannot fail, because Dir succeeded.
		file = filepath.Join(path, "jobs.yaml")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	err = create(file, []byte(starter))
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s already exists; name another with -f, or run sidereal schema for the schema alone", file)
	}
	return file, err
}

func (c *console) writeSchema(ctx context.Context, dir string) error {
	schema, err := editorSchema(ctx, filepath.Join(dir, "plugins"))
	if schema == nil {
		return err
	}
	if err != nil {
		c.note("warning: %v", err)
	}
	file := filepath.Join(dir, schemaFile)
	err = create(file, schema)
	switch {
	case errors.Is(err, fs.ErrExist):
		c.printf("kept %s; sidereal schema prints the current one", file)
	case err != nil:
		return err
	default:
		c.printf("wrote %s", file)
	}
	return nil
}

// create writes a new file. If that fails, it leaves no file behind.
func create(path string, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	err = errors.Join(err, f.Close())
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
