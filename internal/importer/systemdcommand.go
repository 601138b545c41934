package importer

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// unitWord is a word in a setting of a unit.
type unitWord struct {
	text string
	// separates is set for a ; that is neither quoted nor escaped.
	separates bool
}

// splitWords splits a setting's value. It rejects a quote that is not closed.
func (j *systemdJob) splitWords(s *setting) []unitWord {
	words, closed := splitUnitWords(s.value)
	if !closed {
		j.reject(s.line, s.shortKey()+" has a quote that is not closed", "close it, or write a backslash before it")
	}
	if slices.ContainsFunc(words, func(w unitWord) bool { return !utf8.ValidString(w.text) || strings.ContainsRune(w.text, 0) }) {
		j.reject(s.line, s.shortKey()+" has an escape that is not UTF-8 text", "move the command to a script")
	}
	return words
}

// splitUnitWords splits text as systemd does. C escapes apply in both kinds of quotes, and an unknown escape keeps its backslash.
func splitUnitWords(text string) (words []unitWord, closed bool) {
	const blanks = " \t\n"
	for text = strings.TrimLeft(text, blanks); text != ""; text = strings.TrimLeft(text, blanks) {
		var word strings.Builder
		var quote byte
		start := text
		for text != "" && (quote != 0 || !strings.Contains(blanks, text[:1])) {
			c := text[0]
			text = text[1:]
			switch {
			case c == '\\':
				var value string
				value, text = cutEscape(text)
				word.WriteString(value)
			case quote != 0 && c == quote:
				quote = 0
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			default:
				word.WriteByte(c)
			}
		}
		if quote != 0 {
			return words, false
		}
		if written := start[:len(start)-len(text)]; written == `\;` {
			words = append(words, unitWord{text: ";"})
		} else {
			words = append(words, unitWord{text: word.String(), separates: written == ";"})
		}
	}
	return words, true
}

// cutEscape reads the escape at the start of text, which follows a backslash.
func cutEscape(text string) (value, rest string) {
	switch {
	case text == "":
		return `\`, ""
	case text[0] == 's':
		return " ", text[1:]
	case text[0] == '\'' || text[0] == '"':
		return text[:1], text[1:]
	}
	const longest = len("U00000000")
	escape := `\` + text[:min(len(text), longest)]
	c, isRune, tail, err := strconv.UnquoteChar(escape, 0)
	if err != nil {
		return escape[:2], text[1:]
	}
	rest = text[len(escape)-len(tail)-1:]
	if isRune {
		return string(c), rest
	}
	return string([]byte{byte(c)}), rest
}

// unitCommand is one command of a setting such as ExecStart.
type unitCommand struct {
	*setting
	args []string
	// The prefix - sets ignoresFailure, and the prefix : sets keepsVariables.
	ignoresFailure, keepsVariables bool
}

func (j *systemdJob) isOneshot() bool { return j.service.last("Service.Type").value == "oneshot" }

// commands returns the commands of a key, in order.
func (j *systemdJob) commands(key string) (all []unitCommand) {
	for _, s := range j.service.list("Service." + key) {
		var args []string
		for _, word := range append(j.splitWords(s), unitWord{separates: true}) {
			if !word.separates {
				args = append(args, word.text)
			} else if len(args) > 0 {
				all = append(all, j.readCommand(s, args))
				args = nil
			}
		}
	}
	j.commandCount += len(all)
	return all
}

func (j *systemdJob) readCommand(s *setting, args []string) unitCommand {
	program := strings.TrimLeft(args[0], "-@:+!|")
	prefixes := strings.TrimSuffix(args[0], program)
	args[0] = program
	if program == "" {
		j.reject(s.line, s.shortKey()+" has a command with no program", "write the program directly after its prefix")
	}
	if strings.Contains(prefixes, "@") && len(args) > 1 {
		j.note(j.out, s.line, "the prefix @ and the name %.80q that it gave the process are left out", args[1])
		args = slices.Delete(args, 1, 2)
	}
	if strings.ContainsAny(prefixes, "+!") && j.hasOtherUser {
		j.todo(j.out, s.line, "%.80s ran as root because of its prefix, but now runs as the job's user", program)
	}
	if strings.Contains(prefixes, "|") {
		j.todo(j.out, s.line, "the prefix | is left out, so %.80s no longer runs in the user's shell; rewrite the command as a script", program)
	} else if i := slices.IndexFunc(args, shellOperator().MatchString); i >= 0 {
		j.note(j.out, s.line, "systemd used no shell, so %.20q is only an argument", args[i])
	}
	for i, arg := range args {
		args[i] = j.expand(j.service, s, arg)
	}
	return unitCommand{setting: s, args: args, ignoresFailure: strings.Contains(prefixes, "-"), keepsVariables: strings.Contains(prefixes, ":")}
}

var (
	shellOperator = lazyRegexp(`^(&&?|\|\|?|\d?>\S*|<)$`)
	shellName     = lazyRegexp(`^[A-Za-z_]\w*$`)
	// inlineVariable matches the forms that systemd replaces inside a word.
	inlineVariable = lazyRegexp(`\$\$|\$\{[^}:]*\}`)
	// managerVariable matches the variables that only systemd sets.
	managerVariable = lazyRegexp(`\$\{?(MAINPID|SERVICE_RESULT|EXIT_CODE|EXIT_STATUS|INVOCATION_ID|TRIGGER_\w+|(RUNTIME|STATE|CACHE|LOGS|CONFIGURATION|CREDENTIALS)_DIRECTORY)\b`)
)

// convertCommands writes a single plain command as a list, and anything else as a script.
func (j *systemdJob) convertCommands() {
	j.hasOtherUser = !slices.Contains([]string{"", "root", "0"}, j.service.last("Service.User").value) || j.isTrue(j.service.last("Service.DynamicUser"))
	conditions := j.commands("ExecCondition")
	before := j.commands("ExecStartPre")
	main := j.commands("ExecStart")
	after := slices.Concat(j.commands("ExecStartPost"), j.commands("ExecStop"))
	cleanup := j.commands("ExecStopPost")
	j.checkType(main, after)
	successes := j.successStatuses()
	if j.commandCount == 1 && len(main) == 1 && !main[0].ignoresFailure && successes == "" && !main[0].usesVariables() {
		j.out.set("command", literals(main[0].args...)).line = main[0].line
		return
	}
	var lines []string
	if slices.ContainsFunc(slices.Concat(conditions, before, main, after, cleanup), unitCommand.splitsVariable) {
		lines = append(lines, "set -f # systemd does not expand wildcards in variables.")
	}
	if len(cleanup) > 0 {
		lines = append(lines, "stop_post() {")
		for _, c := range cleanup {
			lines = append(lines, "  "+j.scriptLine(c, ""))
		}
		lines = append(lines, "}", "trap stop_post EXIT", "trap 'exit 143' TERM")
	}
	for _, c := range conditions {
		lines = append(lines, j.scriptLine(c, "{ [ $? -lt 128 ]; exit; }"))
		j.note(j.out, c.line, "if ExecCondition is false, the run is recorded as a success; to record it as vetoed, move the test to a veto listener")
	}
	for _, c := range before {
		lines = append(lines, j.scriptLine(c, ""))
	}
	for _, c := range main {
		lines = append(lines, j.scriptLine(c, successes))
	}
	for _, c := range after {
		lines = append(lines, j.scriptLine(c, ""))
	}
	script := strings.Join(lines, "\n")
	if len(lines) > 1 {
		script += "\n"
	}
	j.out.set("command", literal(script)).line = j.service.line
}

func (j *systemdJob) checkType(main, after []unitCommand) {
	switch kind := j.service.last("Service.Type"); {
	case len(main) == 0:
		j.reject(j.service.line, string(j.service.name)+" has no ExecStart", "add one under [Service], or leave out its timer")
	case kind.value == "oneshot":
	case !slices.Contains([]string{"", "simple", "exec", "idle", "forking", "notify", "notify-reload", "dbus"}, kind.value):
		j.rejectValue(kind, "write a type of service, such as oneshot")
	case len(main) > 1:
		j.reject(main[1].line, "only a service with Type=oneshot can have several ExecStart commands", "set Type=oneshot")
	case kind.value == "forking":
		j.todo(j.out, kind.line, "with Type=forking, the run does not wait for the work in the background; make the program stay in the foreground")
	case len(after) > 0 && after[0].shortKey() == "ExecStartPost":
		j.note(j.out, after[0].line, "ExecStartPost runs after the main command has succeeded, but for this Type systemd ran it once that command had started")
	}
}

// successStatuses returns the shell code that accepts the statuses in SuccessExitStatus, or "".
func (j *systemdJob) successStatuses() string {
	var statuses []string
	for _, s := range j.service.list("Service.SuccessExitStatus") {
		for word := range strings.FieldsSeq(s.value) {
			if status, err := strconv.ParseUint(word, 10, 8); err != nil {
				j.todo(j.out, s.line, "%.40s in SuccessExitStatus is left out, because only numbers are converted; it now fails the run", word)
			} else if status > 0 {
				statuses = append(statuses, strconv.FormatUint(status, 10))
			}
		}
	}
	if len(statuses) == 0 {
		return ""
	}
	return "{ status=$?; case $status in " + strings.Join(statuses, "|") + ") ;; *) exit $status ;; esac; }"
}

// wholeVariable returns the name in a word such as $NAME, which systemd replaces with any number of arguments.
func wholeVariable(word string) (name string, found bool) {
	name, found = strings.CutPrefix(word, "$")
	return name, found && !strings.HasPrefix(name, "{") && !strings.HasPrefix(name, "$")
}

func (c unitCommand) splitsVariable() bool {
	return !c.keepsVariables && slices.ContainsFunc(c.args[1:], func(arg string) bool {
		_, found := wholeVariable(arg)
		return found
	})
}

func (c unitCommand) usesVariables() bool {
	return c.splitsVariable() || !c.keepsVariables && slices.ContainsFunc(c.args[1:], inlineVariable().MatchString)
}

// shellBuiltin matches the names that a shell would not run as a program.
var shellBuiltin = lazyRegexp(`^(echo|printf|kill|pwd|time|cd|exit|exec|set|wait|read|eval|command|umask|if|for|while|until|case)$`)

// scriptLine writes a command as shell code. onFailure is the code that handles a failure, or "".
func (j *systemdJob) scriptLine(c unitCommand, onFailure string) string {
	words := []string{shellQuote(c.args[0])}
	if shellBuiltin().MatchString(c.args[0]) {
		words = []string{"env", c.args[0]}
	} else if words[0] == c.args[0] && strings.Contains(c.args[0], "=") { // It would be an assignment.
		words[0] = "'" + c.args[0] + "'"
	}
	for _, arg := range c.args[1:] {
		if c.keepsVariables {
			words = append(words, shellQuote(arg))
		} else {
			words = append(words, j.shellWords(c, arg)...)
		}
		if found := managerVariable().FindStringSubmatch(arg); found != nil {
			j.todo(j.out, c.line, "only systemd sets %s, so it is now empty", found[1])
		}
	}
	if c.ignoresFailure {
		onFailure = "true"
	}
	if onFailure != "" {
		words = append(words, "||", onFailure)
	}
	return strings.Join(words, " ")
}

// shellWords writes an argument so that the shell replaces its variables as systemd does.
func (j *systemdJob) shellWords(c unitCommand, arg string) []string {
	if name, whole := wholeVariable(arg); whole {
		return j.splitVariable(c, name)
	}
	var b strings.Builder
	pending := ""
	done := 0
	for _, at := range inlineVariable().FindAllStringIndex(arg, -1) {
		pending += arg[done:at[0]]
		done = at[1]
		switch match := arg[at[0]:at[1]]; {
		case match == "$$":
			pending += "$"
		case shellName().MatchString(match[2 : len(match)-1]):
			if pending != "" {
				b.WriteString(shellQuote(pending))
			}
			b.WriteString(`"` + match + `"`)
			pending = ""
		default:
			j.note(j.out, c.line, "%.40s is left out, because systemd replaces it with nothing", match)
		}
	}
	pending += arg[done:]
	if pending != "" || b.Len() == 0 {
		b.WriteString(shellQuote(pending))
	}
	return []string{b.String()}
}

// splitVariable writes a word such as $NAME. systemd respects the quotes in its value, but a shell does not.
func (j *systemdJob) splitVariable(c unitCommand, name string) (words []string) {
	if !shellName().MatchString(name) {
		j.todo(j.out, c.line, "the argument %.40q is left out, because systemd reads all of it as the name of an unset variable", "$"+name)
		return nil
	}
	if j.hasEnvFiles {
		j.note(j.out, c.line, "$%s is split at every space; if an env file gives it a value with quotes inside, write its arguments here instead", name)
	}
	value := j.values[name]
	if !strings.ContainsAny(value, `"'`) || !j.addSize(c.line, len(value)) {
		return []string{"$" + name}
	}
	j.note(j.out, c.line, "$%s is replaced with its arguments, because a shell would not respect the quotes in its value", name)
	split, _ := splitUnitWords(value)
	for _, word := range split {
		words = append(words, shellQuote(word.text))
	}
	return words
}
