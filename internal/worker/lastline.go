package worker

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/internal/worker/output"
)

const (
	// maxQuoted is how many characters of a line an error quotes.
	maxQuoted = 200
	// maxRecentLines is how many of a stream's last lines are considered.
	maxRecentLines = 16
	// maxRecentBytes bounds their size together, since each run in progress holds them.
	maxRecentBytes = 2 * output.MaxLine
	// minTextLength is the shortest line that counts as text in binary output. A shorter one may look like text by chance.
	minTextLength = 12
)

// escapeSequence matches ANSI escape sequences: OSC (titles and links), CSI (colours and
// cursor movements), and the short forms.
var escapeSequence = regexp.MustCompile(`\x1b(\][^\a\x1b]*(\a|\x1b\\)|\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])`)

// recentLines is a ring buffer of a stream's last lines that are not blank. They are
// examined only if the run fails.
type recentLines struct {
	lines [maxRecentLines]string
	count int
	size  int
	// continues is true if the last line was split for its length, so the next one is its continuation.
	continues bool
}

func (r *recentLines) add(line string) {
	isContinuation := r.continues
	r.continues = len(line) > output.MaxLine-utf8.UTFMax
	// Keep only the start of a long line, unless a progress bar has overwritten that.
	if isContinuation && !strings.Contains(line, "\r") || strings.TrimSpace(line) == "" {
		return
	}
	r.set(r.count, line)
	r.count++
	for oldest := r.count; r.size > maxRecentBytes; oldest++ {
		r.set(oldest, "")
	}
}

func (r *recentLines) set(i int, line string) {
	r.size += len(line) - len(r.lines[i%maxRecentLines])
	r.lines[i%maxRecentLines] = line
}

// lastText returns the last line that is text with a letter or a digit in it, or "".
func (r *recentLines) lastText() string {
	hasBinary := slices.ContainsFunc(r.lines[:], isBinary)
	for i := r.count - 1; i >= max(0, r.count-maxRecentLines); i-- {
		line := r.lines[i%maxRecentLines]
		if isBinary(line) || hasBinary && (len(line) < minTextLength || !utf8.ValidString(line)) {
			continue
		}
		// After a carriage return, a terminal writes over the line.
		for _, part := range slices.Backward(strings.Split(escapeSequence.ReplaceAllString(line, ""), "\r")) {
			if strings.ContainsFunc(part, isAlphanumeric) {
				return oneLine(part)
			}
		}
	}
	return ""
}

// isBinary looks for the control characters that a program does not send to a terminal.
func isBinary(line string) bool {
	return strings.ContainsFunc(line, func(c rune) bool { return c < '\a' || c > '\x0f' && c < ' ' && c != '\x1b' })
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

// oneLine drops unprintable characters, and collapses white space to single spaces.
func oneLine(text string) string {
	if !strings.ContainsFunc(text, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return text
	}
	return strings.Join(strings.Fields(strings.Map(func(c rune) rune {
		if unicode.IsPrint(c) || unicode.IsSpace(c) {
			return c
		}
		return -1
	}, text)), " ")
}

// quoteLastLine returns prefix and the line that best explains a failure: the last line of
// standard error, or else of standard output. It returns "" if there is no such line.
func (c *call) quoteLastLine(prefix string) string {
	rec := c.recorder.Load()
	if rec == nil {
		return ""
	}
	// The line is masked already, but dropping escape sequences may have joined a
	// secret's parts. It must be masked again before it is truncated.
	c.worker.opts.Secrets.Refresh()
	line := []rune(c.worker.opts.Secrets.Mask(rec.lastText()))
	switch {
	case len(line) == 0:
		return ""
	case len(line) > maxQuoted:
		return prefix + string(line[:maxQuoted]) + "…"
	}
	return prefix + string(line)
}
