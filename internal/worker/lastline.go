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
	// recentLines is how many of a stream's last lines are considered.
	recentLines = 16
	// recentBytes bounds their size together, since each run in progress holds them.
	recentBytes = 2 * output.MaxLine
	// minAmongBinary is the length below which a line of binary output may be text by chance.
	minAmongBinary = 12
)

// escapeSequence matches what a terminal does not show: titles and links, colours and
// cursor movements, and the short sequences.
var escapeSequence = regexp.MustCompile(`\x1b(\][^\a\x1b]*(\a|\x1b\\)|\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])`)

// recent keeps the last lines of a stream that are not blank. They are examined
// only if the run fails.
type recent struct {
	lines [recentLines]string
	count int
	size  int
	// continues is true if the last line was so long that the next is its rest.
	continues bool
}

func (r *recent) add(line string) {
	isRest := r.continues
	r.continues = len(line) > output.MaxLine-utf8.UTFMax
	// The start of a long line says the most, unless a progress display has written over it.
	if isRest && !strings.Contains(line, "\r") || strings.TrimSpace(line) == "" {
		return
	}
	r.set(r.count, line)
	r.count++
	for oldest := r.count; r.size > recentBytes; oldest++ {
		r.set(oldest, "")
	}
}

func (r *recent) set(i int, line string) {
	r.size += len(line) - len(r.lines[i%recentLines])
	r.lines[i%recentLines] = line
}

// lastText returns the last line that is text with a letter or a digit in it, or "".
func (r *recent) lastText() string {
	amongBinary := slices.ContainsFunc(r.lines[:], isBinary)
	for i := r.count - 1; i >= max(0, r.count-recentLines); i-- {
		line := r.lines[i%recentLines]
		if isBinary(line) || amongBinary && (len(line) < minAmongBinary || !utf8.ValidString(line)) {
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

// oneLine drops unprintable characters, and makes each stretch of white space one space.
func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(c rune) rune {
		if unicode.IsPrint(c) || unicode.IsSpace(c) {
			return c
		}
		return -1
	}, text)), " ")
}

// quoteLastLine returns prefix and the line that best explains a failure: the
// call's last on standard error, or else on standard output. It is "" if there is none.
func (c *call) quoteLastLine(prefix string) string {
	rec := c.recorder.Load()
	if rec == nil {
		return ""
	}
	// The line is masked already, but dropping escape sequences may have joined a
	// secret's parts. Masking must come before the cut, which could split a secret.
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
