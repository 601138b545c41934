package shell

import "strings"

// SingleQuote returns the text in single quotes, so that a POSIX shell reads it as one literal word.
func SingleQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
