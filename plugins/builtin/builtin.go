// Package builtin holds the plugins that the sidereal binary serves itself.
package builtin

import (
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/exec"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Names lists the built-in plugins.
func Names() []string { return []string{"exec"} }

// Serve turns this process into the named plugin. It returns only if there is none.
func Serve(name string) error {
	if name == "exec" {
		sdk.Serve[exec.Job]()
	}
	return fmt.Errorf("no built-in plugin is named %q; there is %s", name, strings.Join(Names(), ", "))
}
