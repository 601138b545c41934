package shell

import (
	"path"
	"strings"
)

// Name returns the name of the POSIX-like shell at a path, or "" for any other program.
func Name(program string) string {
	name := strings.TrimRight(path.Base(program), "0123456789.")
	switch name {
	case "sh", "ash", "dash", "bash", "ksh", "mksh", "zsh":
		return name
	}
	return ""
}

// Options are the options of a shell that decide what it runs and when it fails.
type Options struct {
	// Command is -c: the first operand is a script.
	Command bool
	// Errexit is -e: the shell exits when a command fails.
	Errexit bool
	// Pipefail is -o pipefail: a pipeline fails if any of its commands does.
	Pipefail bool
}

// Read applies the options at the start of the arguments of a shell or of set.
// It returns the remaining arguments.
func (o *Options) Read(args []string) (operands []string) {
	for len(args) > 0 {
		arg := args[0]
		on := strings.HasPrefix(arg, "-")
		if !on && !strings.HasPrefix(arg, "+") {
			break
		}
		args = args[1:]
		if arg == "--" {
			break
		}
		if strings.HasPrefix(arg, "--") {
			continue
		}
		for _, letter := range arg[1:] {
			switch {
			case letter == 'c':
				o.Command = true
			case letter == 'e':
				o.Errexit = on
			case (letter == 'o' || letter == 'O') && len(args) > 0:
				o.setNamed(args[0], on)
				args = args[1:]
			}
		}
	}
	return args
}

func (o *Options) setNamed(name string, on bool) {
	switch name {
	case "errexit":
		o.Errexit = on
	case "pipefail":
		o.Pipefail = on
	}
}
