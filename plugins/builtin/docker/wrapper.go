package docker

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/command"
)

//go:embed wrapper.sh
var wrapperScript string

// wrapperVariable has the wrapper's script, which includes the command. If the command
// were in the wrapper's arguments, a command such as pgrep -f would find the wrapper.
const wrapperVariable = "SIDEREAL_WRAPPER"

// wrap returns the arguments and the variables that run a command under wrapper.sh. setup is a
// script that runs first. A command that is too long for a variable is returned unchanged.
func (a *attempt) wrap(ctx context.Context, setup string, args, env []string) (wrappedArgs, wrappedEnv []string) {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = shell.SingleQuote(arg)
	}
	variable := fmt.Sprintf("%[1]s=unset %[1]s\n%s\nset -- %s\nsidereal_wait=%.0f sidereal_grace=%.0f\n%s",
		wrapperVariable, setup, strings.Join(words, " "),
		command.OutputWait(a.run).Seconds(), math.Ceil(a.run.Grace(ctx).Seconds()), wrapperScript)
	if len(variable) >= command.MaxVariable {
		return args, env
	}
	return []string{shell.Default, "-c", `eval "${` + wrapperVariable + `:?}"`}, slices.Concat(env, []string{variable})
}
