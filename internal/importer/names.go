package importer

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
)

// nameSet holds the keys that are in use, each with the last number that was appended to it.
type nameSet map[string]int

// addUnique adds name to the group and returns it. If the name is taken, it appends a number first.
func (taken nameSet) addUnique(group, name, separator string) string {
	base := group + "/" + name
	free := name
	for taken[group+"/"+free] > 0 {
		taken[base]++
		free = name + separator + strconv.Itoa(taken[base])
	}
	taken[group+"/"+free] = 1
	return free
}

var notInName = lazyRegexp(`(\$\{|[/:\pC])+`)

func safeName(name string) string { return strings.TrimSpace(notInName().ReplaceAllString(name, "-")) }

// setName sets the name and group of a job or trigger, changing them only where necessary.
func (c *conversion) setName(n *node, taken nameSet, group, name string) {
	newGroup := safeName(group)
	newName := taken.addUnique(newGroup, safeName(name), "-")
	n.set("name", text(newName))
	if newGroup != "" {
		n.set("group", text(newGroup))
	}
	if safeName(name) != name || newGroup != group {
		c.note(n, n.line, "%q is renamed, because a name or group cannot contain /, :, ${ or a control character", path.Join(group, name))
	} else if newName != name {
		c.note(n, n.line, "%q is renamed, because that name is already used; both will run, so remove one if it was meant to replace the other", path.Join(group, name))
	}
}

var (
	setupCommand = lazyRegexp(`^(cd|source|\.|export|test|\[|sleep|umask|set|command|echo|date)$`)
	launcher     = lazyRegexp(`^(env|exec|nice|ionice|nohup|sudo|flock|timeout|chronic|cronic|(ba|da|z)?sh|(python|php|perl|ruby|node)[\d.]*|.*\.lock)$`)
	extension    = lazyRegexp(`\.(sh|bash|py|php|pl|rb|js)$`)
	plainWord    = lazyRegexp(`^\pL[\pL\d_.:-]{0,39}$`)
)

// nameWords returns the words to name a job after: the script's main program, and then its simple arguments.
func nameWords(script *shell.Script) []string {
	var fallback []string
	for _, args := range script.Commands() {
		found := plainWords(args)
		if inner, ok := shell.FindInvocation(args); ok && len(found) == 0 {
			found = nameWords(inner.Script)
		}
		switch {
		case len(found) == 0:
		case !setupCommand().MatchString(args[0]):
			return found
		case fallback == nil || args[0] == "echo":
			fallback = found[:1]
		}
	}
	return fallback
}

// plainWords returns the arguments that can be part of a job's name. It skips leading launchers, such as sudo.
func plainWords(args []string) (words []string) {
	for _, arg := range args {
		// An option's value or a URL may be a secret. An argument with a space is a script or a message.
		if strings.HasPrefix(arg, "-") || strings.ContainsAny(arg, "= ") || strings.Contains(arg, "://") {
			continue
		}
		if base := path.Base(arg); plainWord().MatchString(base) && (len(words) > 0 || !launcher().MatchString(base)) {
			words = append(words, safeName(extension().ReplaceAllString(base, "")))
		}
	}
	return words
}

// nameCommands names each command after its program. It adds an argument if that distinguishes two commands.
func nameCommands(commands []string) []string {
	words := make([][]string, len(commands))
	argumentsOf := map[string][]string{}
	for i, command := range commands {
		words[i] = append(nameWords(shell.Parse(command)), "", "")[:2]
		program, argument := words[i][0], words[i][1]
		if seen := argumentsOf[program]; len(seen) < 2 && !slices.Contains(seen, argument) {
			argumentsOf[program] = append(seen, argument)
		}
	}
	all := make([]string, len(commands))
	taken := nameSet{}
	for i, w := range words {
		name := cmp.Or(w[0], "job")
		if len(argumentsOf[w[0]]) > 1 && w[1] != "" {
			name += "-" + w[1]
		}
		all[i] = taken.addUnique("", name, "-")
	}
	return all
}
