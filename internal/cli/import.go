package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/importer"
)

func newImport(c *console) *cobra.Command {
	var flags importFlags
	cmd := &cobra.Command{
		Use:   "import FORMAT FILE...",
		Short: "Convert another scheduler's jobs to a jobs.yaml",
		Long: `Print a jobs.yaml that is equivalent to FILE. FILE may be - for standard input.
Anything that cannot be converted is reported on standard error, and in a comment
in the output. FORMAT is one of:

  crontab          a user's crontab
  system-crontab   /etc/crontab or a file of /etc/cron.d, with a user column
  supercronic      a crontab for supercronic
  cronjob          Kubernetes manifests
  quartz           job-scheduling-data XML, for Java or .NET
  quartz-db        Quartz's tables in PostgreSQL; see sidereal import quartz-db --help
  ofelia           Ofelia's INI file, or a Compose file with Ofelia's labels
  systemd          one or more timers with their services, or the output of systemctl cat`,
		Example: `  crontab -l | sidereal import crontab - > jobs.yaml
  kubectl get cronjobs -o yaml | sidereal import cronjob - > jobs.yaml
  sidereal import quartz quartz_data.xml --properties quartz.properties > jobs.yaml
  sidereal import ofelia compose.yaml > jobs.yaml
  sidereal import systemd /etc/systemd/system/*.timer > jobs.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 2 && args[0] == string(importer.Systemd) {
				return nil
			}
			return expectArgs("FORMAT", "FILE")(cmd, args)
		},
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return importer.Formats(), cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			format := importer.Format(args[0])
			if err := flags.check(format, args[1:]); err != nil {
				return err
			}
			return importFiles(c, cmd.InOrStdin(), format, args[1:], flags)
		},
	}
	cmd.Flags().StringVar(&flags.properties, "properties", "", "a quartz.properties `FILE`, for the name, thread count and misfire threshold")
	cmd.Flags().StringVar(&flags.ofeliaVersion, "ofelia-version", "", "the `VERSION` of Ofelia that ran the file: 0.3, 0.4 or netresearch")
	cmd.Flags().BoolVar(&flags.userUnits, "user-units", false, "treat the files as your own systemd units, as with systemctl --user")
	cmd.AddCommand(newImportQuartzDB(c))
	return cmd
}

type importFlags struct {
	properties, ofeliaVersion string
	userUnits                 bool
}

func (f importFlags) check(format importer.Format, paths []string) error {
	switch {
	case !slices.Contains(importer.Formats(), string(format)):
		return usagef("unknown format %q; give one of %s, quartz-db", format, strings.Join(importer.Formats(), ", "))
	case f.properties != "" && format != importer.Quartz:
		return usagef("--properties is for import quartz")
	case f.properties == "-" && paths[0] == "-":
		return usagef("only one of FILE and --properties can be standard input")
	case f.ofeliaVersion != "" && format != importer.Ofelia:
		return usagef("--ofelia-version is for import ofelia")
	case f.ofeliaVersion != "" && !slices.Contains(importer.OfeliaVersions(), f.ofeliaVersion):
		return usagef("unknown --ofelia-version %q; give one of %s", f.ofeliaVersion, strings.Join(importer.OfeliaVersions(), ", "))
	case f.userUnits && format != importer.Systemd:
		return usagef("--user-units is for import systemd")
	}
	return nil
}

func importFiles(c *console, stdin io.Reader, format importer.Format, paths []string, flags importFlags) error {
	opts := importer.Options{
		Now: now(), Local: time.Local, Machine: importer.LocalMachine{},
		OfeliaVersion: importer.OfeliaVersion(flags.ofeliaVersion), User: strconv.Itoa(os.Getuid()), UserUnits: flags.userUnits,
	}
	if format == importer.Systemd {
		paths = importer.RelatedUnitFiles(paths)
	}
	var files []importer.File
	for _, path := range paths {
		file, err := readImported(stdin, path)
		if err != nil {
			return err
		}
		files = append(files, *file)
	}
	if flags.properties != "" {
		var err error
		opts.Properties, err = readImported(stdin, flags.properties)
		if err != nil {
			return err
		}
	}
	if format == importer.Ofelia && paths[0] != "-" {
		// The file is optional. Without it, each variable that it would set gets a warning.
		opts.DotEnv, _ = readImported(nil, filepath.Join(filepath.Dir(paths[0]), ".env"))
	}
	result, err := importer.Import(format, files, opts)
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
