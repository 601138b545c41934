package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/scaffold"
)

func newPluginNew(c *console) *cobra.Command {
	var sdkPath, language string
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Create a new plugin in Go or Python",
		Long: `Create the folder NAME, with a small job and a jobs file that runs it.

By default, the plugin is a Go module with a test. The Go SDK is not published, so
the module uses a checkout of Sidereal. The default is the checkout that contains
the current folder or this program. --sdk names another.

With --lang python, the plugin is a script, with a copy of the Python SDK beside it.
It needs Python 3.11 or later, with the packages grpcio and protobuf.`,
		Example: `  sidereal plugin new greet --sdk ~/src/sidereal
  sidereal plugin new greet --lang python`,
		Args:              expectArgs("NAME"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			name := args[0]
			if err := pluginhost.CheckName(name); err != nil {
				return usageError{err}
			}
			if pluginhost.IsReserved(name) {
				return usagef("%q is a built-in plugin; choose another name", name)
			}
			if language == "python" {
				return c.newPythonPlugin(name, sdkPath)
			}
			return c.newGoPlugin(name, sdkPath)
		},
	}
	choiceFlag(cmd, &language, "lang", "write the plugin in this `LANGUAGE`", "go", "python")
	cmd.Flags().StringVar(&sdkPath, "sdk", "", "the `PATH` of a checkout of Sidereal")
	_ = cmd.MarkFlagDirname("sdk") // The flag exists.
	return cmd
}

func (c *console) newGoPlugin(name, sdkPath string) error {
	checkout, err := findSDK(sdkPath)
	if err != nil {
		return err
	}
	if err := scaffold.WriteGo(name, name, checkout); err != nil {
		return err
	}
	c.printf("Made %s, with the SDK from %s. The job is in main.go. Next:", name, checkout.Dir)
	c.printNextSteps(name, "go test", "go build -o plugins/")
	return nil
}

func (c *console) newPythonPlugin(name, sdkPath string) error {
	if sdkPath != "" {
		return usagef("--sdk is for a Go plugin; leave it out, because a Python plugin gets a copy of its SDK")
	}
	if err := scaffold.WritePython(name, name); err != nil {
		return err
	}
	c.printf("Made %s. The job is in plugins/sidereal-plugin-%[1]s.", name)
	c.printf("It needs grpcio and protobuf (on Debian: apt-get install python3-grpcio python3-protobuf). Next:")
	c.printNextSteps(name)
	return nil
}

func (c *console) printNextSteps(name string, buildSteps ...string) {
	c.printf("")
	c.printf("  cd %s", name)
	for _, step := range append(buildSteps, "sidereal plugin test plugins/sidereal-plugin-"+name, "sidereal run") {
		c.printf("  %s", step)
	}
}

func findSDK(path string) (*scaffold.Checkout, error) {
	if path != "" {
		checkout, err := scaffold.FindCheckout(path)
		if err != nil {
			return nil, fmt.Errorf("--sdk: %w; give the folder that holds Sidereal's go.mod", err)
		}
		return checkout, nil
	}
	self, _ := os.Executable() // If this fails, only the working directory is searched.
	for _, dir := range []string{".", filepath.Dir(self)} {
		if checkout, err := scaffold.FindCheckout(dir); err == nil {
			return checkout, nil
		}
	}
	return nil, errors.New("the SDK is not published yet, so a plugin builds against Sidereal's source; clone it, and give its folder as --sdk PATH")
}
