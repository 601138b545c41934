package importer

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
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
	if newName != name || newGroup != group {
		c.note(n, n.line, "%q is renamed, since a name or group holds no / or : and is used once", path.Join(group, name))
	}
}

var (
	commandBreak = pattern(`&&|\|\||[;|]`)
	substitution = pattern("`[^`]*`|\\$\\([^)]*\\)")
	preparation  = pattern(`^(cd|source|\.|export|test|\[\[?|sleep|umask|set|command|echo|date|if|fi)$`)
	launcher     = pattern(`^(env|exec|then|nice|ionice|nohup|sudo|flock|timeout|chronic|cronic|(ba|da|z)?sh|(python|php|perl|ruby|node)[\d.]*|.*\.lock)$`)
	extension    = pattern(`\.(sh|bash|py|php|pl|rb|js)$`)
	plainWord    = pattern(`^\pL[\pL\d_.:-]{0,39}$`)
)

// wordsOf picks from a command line its main program, then that program's plain arguments.
func wordsOf(command string) (words []string) {
	for _, step := range commandBreak().Split(substitution().ReplaceAllString(command, ""), -1) {
		step, _, _ = strings.Cut(step, ">")
		var found []string
		fields := strings.Fields(strings.NewReplacer("(", " ", ")", " ", "{ ", " ").Replace(step))
		for _, field := range fields {
			base := path.Base(strings.Trim(field, `"'`))
			// An option's value or a URL may be a secret.
			if field[0] != '-' && !strings.Contains(field, "=") && !strings.Contains(field, "://") &&
				plainWord().MatchString(base) && (len(found) > 0 || !launcher().MatchString(base)) {
				found = append(found, safeName(extension().ReplaceAllString(base, "")))
			}
		}
		switch {
		case len(fields) == 0 || len(found) == 0:
		case !preparation().MatchString(fields[0]):
			return found
		case words == nil || fields[0] == "echo":
			words = found[:1]
		}
	}
	return words
}

// nameCommands names each command by its program, and by an argument where that tells it from another.
func nameCommands(commands []string) []string {
	words, kin := make([][]string, len(commands)), map[string][]string{}
	for i, command := range commands {
		words[i] = append(wordsOf(command), "", "")[:2]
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
