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
	var sdkPath string
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Create a Go module for a new plugin",
		Long: `Create the folder NAME, with a Go module that holds a small job, its test and a
jobs file that runs it.

The SDK is not published, so the module uses a checkout of Sidereal. The default is
the checkout that contains the current folder or this program. --sdk names another.`,
		Example:           "  sidereal plugin new greet --sdk ~/src/sidereal",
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
			checkout, err := findSDK(sdkPath)
			if err != nil {
				return err
			}
			if err := scaffold.Write(name, name, checkout); err != nil {
				return err
			}
			c.printf("Made %s, with the SDK from %s. The job is in main.go. Next:", name, checkout.Dir)
			c.printf("")
			for _, step := range []string{
				"cd " + name, "go test", "go build -o plugins/", "sidereal plugin test plugins/sidereal-plugin-" + name, "sidereal run",
			} {
				c.printf("  %s", step)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&sdkPath, "sdk", "", "the `PATH` of a checkout of Sidereal")
	_ = cmd.MarkFlagDirname("sdk") // The flag exists.
	return cmd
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
