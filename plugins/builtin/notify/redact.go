package notify

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/alert"
)

const (
	// maxResponse is how many bytes of a response an error quotes.
	maxResponse = 300
	// minSecretWord leaves out the parts of a URL such as "v2" and "api".
	minSecretWord = 4
)

// wordPattern matches the characters that no encoding changes.
var wordPattern = regexp.MustCompile(`[A-Za-z0-9_-]+`)

// redactedError has its own text, but keeps the cause, which says whether to retry.
type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

// explain adds the service's response to an error, and masks the secrets in both.
func (j *Job) explain(err error, response string) error {
	mask := j.masker()
	text := j.Service + ": " + mask.Replace(err.Error())
	if excerpt := alert.Excerpt(mask.Replace(response), maxResponse); excerpt != "" {
		text += ": " + excerpt
	}
	return redactedError{text, err}
}

// masker replaces each word of the job's secrets. The engine masks a secret only as a whole,
// and only if it comes from a reference. A server may repeat a part of it, in any encoding.
func (j *Job) masker() *strings.Replacer {
	secrets := []string{j.Token, j.RoutingKey}
	var words []string
	if u, err := url.Parse(strings.TrimSpace(j.URL)); err == nil {
		password, _ := u.User.Password()
		secrets = append(secrets, u.Path, password)
		for _, values := range u.Query() {
			secrets = append(secrets, values...)
		}
		if j.Service == "ntfy" { // A topic is a secret however short it is.
			words = wordPattern.FindAllString(u.Path, -1)
		}
	}
	for _, word := range wordPattern.FindAllString(strings.Join(secrets, " "), -1) {
		if len(word) >= minSecretWord {
			words = append(words, word)
		}
	}
	// The first match wins, so a word must come before any word that it starts with.
	slices.SortFunc(words, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, word := range words {
		pairs = append(pairs, word, "***")
	}
	return strings.NewReplacer(pairs...)
}
