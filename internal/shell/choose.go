package shell

import (
	"errors"
	"strings"
)

// Default is the shell that runs a script unless the script needs bash.
const Default = "/bin/sh"

// System describes the shells of a machine or a container.
type System struct {
	// ShHasPipefail is true if /bin/sh accepts -o pipefail.
	ShHasPipefail bool
	// Bash is the path of bash, or empty if there is none.
	Bash string
}

// The cause and the remedy of [ErrNoPipefail].
const (
	NoPipefailCause  = "this command has a pipeline, which could hide a failure: /bin/sh has no pipefail option, and bash is not installed"
	NoPipefailRemedy = "install bash, or write each step to a file in place of the pipe; to check only the last command of a pipeline, set shell: /bin/sh"
)

// ErrNoPipefail means that the system has no shell that can run a pipeline safely.
var ErrNoPipefail = errors.New(NoPipefailCause + "; " + NoPipefailRemedy)

// HasPipefail reports whether the system has any shell with pipefail.
func (s System) HasPipefail() bool { return s.ShHasPipefail || s.Bash != "" }

// Command returns the program and the arguments that run a script, so that a failure
// anywhere in a pipeline fails it. It calls probe only if the script may run a pipeline.
func Command(script string, probe func() (System, error)) ([]string, error) {
	plain := []string{Default, "-ec", script}
	use := Pipelines(script)
	if use == NoPipeline {
		return plain, nil
	}
	system, err := probe()
	switch {
	case err != nil:
		return nil, err
	case system.ShHasPipefail:
		return []string{Default, "-o", "pipefail", "-ec", script}, nil
	case system.Bash != "":
		return bashCommand(system.Bash, script), nil
	case use == HasPipeline:
		return nil, ErrNoPipefail
	}
	return plain, nil
}

// bashCommand runs a script that was written for /bin/sh, without changing its meaning.
func bashCommand(bash, script string) []string {
	return []string{
		bash,
		"--posix",
		"--norc",         // Under sshd, bash would read ~/.bashrc.
		"-O", "xpg_echo", // echo interprets backslashes.
		"-p", // Take no functions or options from the environment.
		"+B", // {a,b} stays one word.
		"-o", "pipefail",
		"-ec", bashPrelude(script) + script,
	}
}

// bashPrelude comes before the script. It has no newline, so that line numbers stay the same.
func bashPrelude(script string) string {
	const prelude = "set +p; " // -p is only for start-up. It would also disable CDPATH.
	if strings.Contains(script, "echo") || maySourceOrEval(script) {
		return prelude + dashEcho
	}
	return prelude
}

// dashEcho corrects what --posix with xpg_echo leaves different from dash's echo:
// bash would print -n as text, and would interpret \x, \u, \U and \E.
// The C locale keeps the replacement fast on long text. The function uses no name
// that a script may have made read-only, and hides its own steps from set -x.
const dashEcho = `echo() { { local _echo_end='\n' _echo_text _echo_char; ` +
	`case ${1-} in -n) _echo_end=; shift;; esac; ` +
	`printf -v _echo_text ' %s' "$@"; _echo_text=${_echo_text# }; ` +
	`case $_echo_text in *\\[xuUE]*) local LC_ALL=C || :; for _echo_char in \\ x u U E; do ` +
	`_echo_text=${_echo_text//"\\$_echo_char"/"\\0134"${_echo_char#\\}}; done;; esac; } 2>/dev/null; ` +
	`printf "%b$_echo_end" "$_echo_text"; }; `
