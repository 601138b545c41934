package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const probeTimeout = 30 * time.Second

var local = prober{
	sh: Default,
	// The system's folders come before PATH, because every user can run what is in them.
	bashPaths: []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "bash"},
}

// Local describes this machine. It starts /bin/sh once in the life of the process.
func Local() (System, error) { return local.probe() }

type prober struct {
	sh        string
	bashPaths []string

	mu       sync.Mutex
	shProbed bool
	system   System
}

// probe caches only what it learns about sh and a bash that it finds. An error may be temporary,
// and bash may be installed while the scheduler runs.
func (p *prober) probe() (System, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.shProbed {
		has, err := acceptsPipefail(p.sh)
		if err != nil {
			return System{}, fmt.Errorf("cannot tell whether %s has pipefail: %w", p.sh, err)
		}
		p.system.ShHasPipefail = has
		p.shProbed = true
	}
	if !p.system.HasPipefail() {
		p.system.Bash = findProgram(p.bashPaths)
	}
	return p.system, nil
}

func acceptsPipefail(sh string) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, sh, "-o", "pipefail", "-c", ":")
	cmd.Env = []string{}
	cmd.Dir = "/"
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func findProgram(candidates []string) string {
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

// ProbeScript is a script for /bin/sh that describes another system, such as a container, as
// [Local] describes this one. [ParseProbe] reads its output.
var ProbeScript = `if (set -o pipefail) 2>/dev/null; then echo pipefail; else for bash in ` +
	strings.Join(local.bashPaths, " ") + `; do bash=$(command -v "$bash") && [ -x "$bash" ] && echo "$bash" && break; done; fi; true`

// ParseProbe reads the output of [ProbeScript].
func ParseProbe(output string) System {
	output = strings.TrimSpace(output)
	if output == "pipefail" {
		return System{ShHasPipefail: true}
	}
	return System{Bash: output}
}
