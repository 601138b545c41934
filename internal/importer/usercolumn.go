package importer

import "strings"

const useUserFormat = "use import crontab for a file with no user column"

var shellWord = lazyRegexp(`^(\[\[?|\{|!|:|if|for|while|until|case|eval|ulimit|trap)$`)

// startsCommand reports whether a word is clearly the start of a command.
func (c *conversion) startsCommand(word string) bool {
	if word == "" {
		return false
	}
	return strings.ContainsAny(word[:1], "/~$(") || strings.HasPrefix(word, "./") || assignment().MatchString(word) && word[0] != '-' ||
		shellWord().MatchString(word) || setupCommand().MatchString(word) || launcher().MatchString(word) ||
		!strings.Contains(word, "/") && c.Machine.HasProgram(word)
}

// checkUserColumn gives a hint if an entry seems to be in the other crontab format.
func (t *crontabReader) checkUserColumn(job *node, e *entry) {
	first, rest := cutField(e.command)
	if e.user != "" {
		t.checkUser(job, e, first)
		return
	}
	if t.format == Supercronic && strings.HasPrefix(first, "-") {
		t.note(job, e.line, "this command starts with %.80q, and supercronic has no flags; if the file is for cron, use import crontab", first)
	}
	second, _ := cutField(rest)
	if second != "" && userName().MatchString(first) && t.looksLikeUser(first, second) {
		t.note(job, e.line, "this command starts with %.80s; if that is its user, use import system-crontab", first)
	}
}

// looksLikeUser reports whether a command's first word is probably a user name. A name such as git
// or postgres can be both a user and a program.
func (t *crontabReader) looksLikeUser(word, next string) bool {
	name, _, _ := strings.Cut(word, ":")
	_, isUser := t.Machine.Home(name)
	if t.startsCommand(word) {
		return isUser && (next[0] == '/' || setupCommand().MatchString(next))
	}
	return isUser || t.startsCommand(next)
}

// checkUser adds a note if the user column does not look like a user. next is the word after it.
func (t *crontabReader) checkUser(job *node, e *entry, next string) {
	name, _, _ := strings.Cut(e.user, ":")
	_, isUser := t.Machine.Home(name)
	var cause string
	switch isCommand := t.startsCommand(e.user); {
	case isCommand && !isUser:
		cause = "is a command, and not a user on this machine"
	case isCommand && !t.startsCommand(next):
		cause = "is both a user and a command on this machine"
	case !isUser:
		cause = "is not a user on this machine"
	default:
		return
	}
	t.note(job, e.line, "%.80q %s; check the user, or %s", e.user, cause, useUserFormat)
}

// workingDir returns the dir key for a job that cron would start in its user's home.
func (t *crontabReader) workingDir(e *entry) *node {
	dir := text("~") // ~ expands to the user's home, or to HOME if the crontab sets it.
	if e.user == "" || t.values["HOME"] != "" {
		return dir
	}
	name, _, _ := strings.Cut(e.user, ":")
	// Debian's cron still runs the job of a user such as nobody.
	if home, found := t.Machine.Home(name); found && !t.Machine.HasPath(home) {
		dir = text("/")
		t.note(dir, e.line, "this job starts in /, because the home of %s, %s, does not exist on this machine", name, home)
	}
	return dir
}
