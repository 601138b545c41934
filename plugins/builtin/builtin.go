// Package builtin holds the plugins that the sidereal binary serves itself.
package builtin

import (
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/docker"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/exec"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/http"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/mail"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/notify"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/sql"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// Names lists the built-in plugins.
func Names() []string { return []string{"docker", "exec", "http", "mail", "notify", "sql"} }

// Serve turns this process into the named plugin. It returns only if there is none.
func Serve(name string) error {
	switch name {
	case "docker":
		sdk.Serve[docker.Job]()
	case "exec":
		sdk.Serve[exec.Job]()
	case "http":
		http.AllocateGCBallast()
		sdk.Serve[http.Job]()
	case "mail":
		sdk.Serve[mail.Job]()
	case "notify":
		sdk.Serve[notify.Job]()
	case "sql":
		sdk.Serve[sql.Job]()
	}
	return fmt.Errorf("no built-in plugin is named %q; there are %s", name, strings.Join(Names(), ", "))
}
