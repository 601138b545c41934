package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/importer"
)

func newImport(c *console) *cobra.Command {
	var properties, ofeliaVersion string
	cmd := &cobra.Command{
		Use:   "import FORMAT FILE",
		Short: "Convert another scheduler's jobs to a jobs.yaml",
		Long: `Print a jobs.yaml that is equivalent to FILE. FILE may be - for standard input.
Anything that cannot be converted is reported on standard error, and in a comment
in the output. FORMAT is one of:

  crontab          a user's crontab
  system-crontab   /etc/crontab or a file of /etc/cron.d, with a user column
  supercronic      a crontab for supercronic
  cronjob          Kubernetes manifests
  quartz           job-scheduling-data XML, for Java or .NET
  ofelia           Ofelia's INI file, or a Compose file with Ofelia's labels`,
		Example: `  crontab -l | sidereal import crontab - > jobs.yaml
  kubectl get cronjobs -o yaml | sidereal import cronjob - > jobs.yaml
  sidereal import quartz quartz_data.xml --properties quartz.properties > jobs.yaml
  sidereal import ofelia compose.yaml > jobs.yaml`,
		Args: expectArgs("FORMAT", "FILE"),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return importer.Formats(), cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			format := importer.Format(args[0])
			path := args[1]
			switch {
			case !slices.Contains(importer.Formats(), args[0]):
				return usagef("unknown format %q; give one of %s", format, strings.Join(importer.Formats(), ", "))
			case properties != "" && format != importer.Quartz:
				return usagef("--properties is for import quartz")
			case properties == "-" && path == "-":
				return usagef("only one of FILE and --properties can be standard input")
			case ofeliaVersion != "" && format != importer.Ofelia:
				return usagef("--ofelia-version is for import ofelia")
			case ofeliaVersion != "" && !slices.Contains(importer.OfeliaVersions(), ofeliaVersion):
				return usagef("unknown --ofelia-version %q; give one of %s", ofeliaVersion, strings.Join(importer.OfeliaVersions(), ", "))
			}
			opts := importer.Options{Now: now(), Local: time.Local, Machine: importer.LocalMachine{}, OfeliaVersion: importer.OfeliaVersion(ofeliaVersion)}
			return importFile(c, cmd.InOrStdin(), format, path, properties, opts)
		},
	}
	cmd.Flags().StringVar(&properties, "properties", "", "a quartz.properties `FILE`, for the name, thread count and misfire threshold")
	cmd.Flags().StringVar(&ofeliaVersion, "ofelia-version", "", "the `VERSION` of Ofelia that ran the file: 0.3, 0.4 or netresearch")
	return cmd
}

func importFile(c *console, stdin io.Reader, format importer.Format, path, properties string, opts importer.Options) error {
	file, err := readImported(stdin, path)
	if err == nil && properties != "" {
		opts.Properties, err = readImported(stdin, properties)
	}
	if err != nil {
		return err
	}
	if format == importer.Ofelia && path != "-" {
		// The file is optional. Without it, each variable that it would set gets a warning.
		opts.DotEnv, _ = readImported(nil, filepath.Join(filepath.Dir(path), ".env"))
	}
	result, err := importer.Import(format, *file, opts)
	if err != nil {
		return err
	}
	_, err = c.out.Write(result.YAML)
	for _, warning := range result.Warnings {
		c.note("%s: warning: %s", warning.Pos, warning.Cause)
	}
	return err
}

// readImported reads one byte past the size limit, so that the importer can reject a larger file.
func readImported(from io.Reader, path string) (*importer.File, error) {
	name := "stdin"
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		}
		defer f.Close()
		name = path
		from = f
	}
	content, err := io.ReadAll(io.LimitReader(from, importer.MaxSize+1))
	return &importer.File{Name: name, Content: content}, err
}
