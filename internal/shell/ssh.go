package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// wrapper describes the arguments of a program that runs another program.
type wrapper struct {
	// valueOptions has the letters of the options that take a value.
	valueOptions string
	// operands is the number of arguments between the options and the other program.
	operands int
}

var wrappers = map[string]wrapper{
	"chronic": {},
	"env":     {valueOptions: "Cu"},
	"exec":    {valueOptions: "a"},
	"flock":   {valueOptions: "Ew", operands: 1},
	"ionice":  {valueOptions: "cn"},
	"nice":    {valueOptions: "n"},
	"nohup":   {},
	"sshpass": {valueOptions: "dfpP"},
	"sudo":    {valueOptions: "CDghpRrTtUu"},
	"timeout": {valueOptions: "ks", operands: 1},
}

const (
	sshValueOptions = "BbcDEeFIiJLlmOoPpQRSWw"
	// With these options, ssh runs no remote command, or is asked not to wait for it.
	sshNoWaitOptions = "fGNOQVW"
)

// LeavesSSHCommandRunning reports whether a command runs ssh so that the remote command continues after ssh is
// killed. That is the case unless ssh forces a terminal, or the remote command uses timeout.
func LeavesSSHCommandRunning(args []string) bool {
	args = withoutWrappers(args)
	if len(args) == 0 || path.Base(args[0]) != "ssh" {
		return false
	}
	options, operands := splitOptions(args[1:], sshValueOptions)
	if len(operands) == 0 {
		return false
	}
	// Options may also follow the destination.
	laterOptions, remoteCommand := splitOptions(operands[1:], sshValueOptions)
	terminalRequests := 0
	for _, o := range slices.Concat(options, laterOptions) {
		switch {
		case strings.ContainsRune(sshNoWaitOptions, o.letter), o.letter == 'o' && isForcedTerminal(o.value):
			return false
		case o.letter == 't':
			terminalRequests++
		}
	}
	// A single -t has no effect, because a job has no local terminal.
	return terminalRequests < 2 && !usesTimeout(strings.Join(remoteCommand, " "))
}

// LeavesSSHCommandRunning reports whether [LeavesSSHCommandRunning] is true for any of the script's commands.
func (s *Script) LeavesSSHCommandRunning() bool {
	if !strings.Contains(s.text, "ssh") {
		return false
	}
	for call := range nodes[*syntax.CallExpr](s.file) {
		if LeavesSSHCommandRunning(arguments(call)) {
			return true
		}
	}
	return false
}

func isForcedTerminal(setting string) bool {
	words := strings.Fields(strings.ToLower(strings.ReplaceAll(setting, "=", " ")))
	return slices.Equal(words, []string{"requesttty", "force"})
}

func usesTimeout(script string) bool {
	return slices.ContainsFunc(Parse(script).Commands(), func(args []string) bool {
		wrapperArgs := args[:len(args)-len(withoutWrappers(args))]
		return slices.ContainsFunc(wrapperArgs, func(arg string) bool { return path.Base(arg) == "timeout" })
	})
}

// withoutWrappers removes programs such as sudo, and their arguments, from the start of a command.
func withoutWrappers(args []string) []string {
	for len(args) > 0 {
		w, isWrapper := wrappers[path.Base(args[0])]
		if !isWrapper {
			break
		}
		_, args = splitOptions(args[1:], w.valueOptions)
		args = args[min(w.operands, len(args)):]
		for len(args) > 0 && strings.Contains(args[0], "=") {
			args = args[1:]
		}
	}
	return args
}

type shortOption struct {
	letter rune
	value  string
}

// splitOptions reads the one-letter options at the start of args, as getopt does. It skips long options.
func splitOptions(args []string, valueOptions string) (options []shortOption, operands []string) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		letters := args[0][1:]
		args = args[1:]
		if strings.HasPrefix(letters, "-") {
			continue
		}
		for i, letter := range letters {
			if !strings.ContainsRune(valueOptions, letter) {
				options = append(options, shortOption{letter: letter})
				continue
			}
			value := letters[i+1:]
			if value == "" && len(args) > 0 {
				value = args[0]
				args = args[1:]
			}
			options = append(options, shortOption{letter, value})
			break
		}
	}
	return options, args
}
