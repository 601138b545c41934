package secret

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// minLength is the shortest secret, in characters. Masking shorter values
// would hide too much ordinary output.
const minLength = 6

func longEnough(text string) bool { return utf8.RuneCountInString(text) >= minLength }

// variants lists the texts to search for: a value, and each of its lines.
func variants(value string) []string {
	var all []string
	for _, text := range append(strings.Split(value, "\n"), value) {
		// A shell drops the space around a value, so match without it.
		trimmed := strings.TrimSpace(text)
		text = strings.TrimSuffix(text, "\r")
		if longEnough(trimmed) {
			all = appendEncodings(all, trimmed)
		} else if trimmed != "" && longEnough(text) {
			all = appendEncodings(all, text)
		}
	}
	// The part of a signing key after its prefix is enough to sign with.
	if _, key, _ := strings.Cut(strings.TrimSpace(value), "_"); IsSigningKey(value) && longEnough(key) {
		all = appendEncodings(all, key)
	}
	slices.Sort(all)
	return slices.Clone(slices.Compact(all))
}

// IsSigningKey reports whether a value has the prefix of a Standard Webhooks secret or private key.
func IsSigningKey(value string) bool {
	return strings.HasPrefix(value, "whsec_") || strings.HasPrefix(value, "whsk_")
}

// appendEncodings adds text and its usual encodings. The search decodes one
// level of escapes, so these find a value that was encoded twice, as in a URL
// that is a parameter of another, or JSON inside a JSON string.
func appendEncodings(all []string, text string) []string {
	query := url.QueryEscape(text)
	if query == text {
		return append(all, text)
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	plain := unquoted(strings.TrimSpace(encoded.String()))
	forHTML, _ := json.Marshal(text)
	return append(all, text,
		plain, unquoted(string(forHTML)), strings.ReplaceAll(plain, "/", `\/`),
		query, strings.ReplaceAll(query, "+", "%20"),
	)
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }
