package importer

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/shell"
)

// names holds the keys in use, each with the last number that was put after it.
type names map[string]int

// claim returns name, or name with a number if the group has it already.
func (taken names) claim(group, name, separator string) string {
	base, free := group+"/"+name, name
	for taken[group+"/"+free] > 0 {
		taken[base]++
		free = name + separator + strconv.Itoa(taken[base])
	}
	taken[group+"/"+free] = 1
	return free
}

var notInName = pattern(`(\$\{|[/:\pC])+`)

func safeName(name string) string { return strings.TrimSpace(notInName().ReplaceAllString(name, "-")) }

// address names a job or a trigger, as nearly as it can to the source.
func (c *conversion) address(n *node, taken names, group, name string) {
	newGroup := safeName(group)
	newName := taken.claim(newGroup, safeName(name), "-")
	n.set("name", text(newName))
	if newGroup != "" {
		n.set("group", text(newGroup))
	}
	if safeName(name) != name || newGroup != group {
		c.note(n, n.line, "%q is renamed, since a name or group cannot contain /, :, ${ or a control character", path.Join(group, name))
	} else if newName != name {
		c.note(n, n.line, "%q is renamed, since an earlier one has that name; both will run, so remove one if it was meant to replace the other", path.Join(group, name))
	}
}

var (
	preparation = pattern(`^(cd|source|\.|export|test|\[|sleep|umask|set|command|echo|date)$`)
	launcher    = pattern(`^(env|exec|nice|ionice|nohup|sudo|flock|timeout|chronic|cronic|(ba|da|z)?sh|(python|php|perl|ruby|node)[\d.]*|.*\.lock)$`)
	extension   = pattern(`\.(sh|bash|py|php|pl|rb|js)$`)
	plainWord   = pattern(`^\pL[\pL\d_.:-]{0,39}$`)
)

// wordsOf picks from a script its main program, then that program's plain arguments.
func wordsOf(script *shell.Script) []string {
	var fallback []string
	for _, args := range script.Commands() {
		found := plainWords(args)
		if inner, ok := shell.FindInvocation(args); ok && len(found) == 0 {
			found = wordsOf(inner.Script)
		}
		switch {
		case len(found) == 0:
		case !preparation().MatchString(args[0]):
			return found
		case fallback == nil || args[0] == "echo":
			fallback = found[:1]
		}
	}
	return fallback
}

// plainWords picks the arguments that can be part of a name, from the first that is not a launcher.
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

// nameCommands names each command by its program, and by an argument where that tells it from another.
func nameCommands(commands []string) []string {
	words, kin := make([][]string, len(commands)), map[string][]string{}
	for i, command := range commands {
		words[i] = append(wordsOf(shell.Parse(command)), "", "")[:2]
		program, argument := words[i][0], words[i][1]
		if seen := kin[program]; len(seen) < 2 && !slices.Contains(seen, argument) {
			kin[program] = append(seen, argument)
		}
	}
	all, taken := make([]string, len(commands)), names{}
	for i, w := range words {
		name := cmp.Or(w[0], "job")
		if len(kin[w[0]]) > 1 && w[1] != "" {
			name += "-" + w[1]
		}
		all[i] = taken.claim("", name, "-")
	}
	return all
}
