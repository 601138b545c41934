package config

import (
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/shell"
)

// loginVariables are the variables that exec or the shell sets for a command that runs as another user.
var loginVariables = []string{"HOME", "USER", "LOGNAME", "SHELL", "PATH", "PWD", "OLDPWD", "TZ", "LANG", "LANGUAGE", "TRACEPARENT", "SHLVL", "_"}

// loginEnvWarnings lists the variables of this process that a command expands, but does
// not inherit because it runs as another user. The shell would expand them to nothing.
func loginEnvWarnings(v *data.Value) (found Problems) {
	command := v.Get("command")
	if command == nil || !namesAnotherUser(v.Get("user")) {
		return nil
	}
	for _, name := range commandVariables(command) {
		isProvided := v.Get("env").Get(name) != nil || slices.Contains(loginVariables, name) ||
			strings.HasPrefix(name, "LC_") || strings.HasPrefix(name, "SIDEREAL_")
		if isProvided || os.Getenv(name) == "" {
			continue
		}
		found = append(found, Problem{
			Pos:    command.Pos,
			Cause:  fmt.Sprintf("this command does not inherit $%s, because it runs as another user", name),
			Remedy: fmt.Sprintf(`to pass it on, write env: {%[1]s: "${env:%[1]s}"}`, name),
		})
	}
	return found
}

// namesAnotherUser reports whether a user key names an account other than the scheduler's. It is
// false for root, because a scheduler that can switch users is itself root.
func namesAnotherUser(spec *data.Value) bool {
	if spec == nil {
		return false
	}
	name, _, _ := strings.Cut(textWithPlaceholders(spec), ":")
	if slices.Contains([]string{"", "root", "0", strconv.Itoa(os.Geteuid())}, name) {
		return false
	}
	current, err := user.Current()
	return err != nil || name != current.Username
}

// commandVariables lists the variables that a command's script expands.
func commandVariables(command *data.Value) []string {
	if isScalar(command) {
		return shell.Variables(textWithPlaceholders(command))
	}
	if invocation, ok := shell.FindInvocation(textsWithPlaceholders(command.Items)); ok {
		return invocation.Script.Variables()
	}
	return nil
}
