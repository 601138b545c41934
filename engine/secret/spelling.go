package secret

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// minLength is the shortest secret, in characters. Masking shorter values
// would riddle ordinary output.
const minLength = 6

func longEnough(text string) bool { return utf8.RuneCountInString(text) >= minLength }

// spellings lists the ways in which a value, or one of its lines, may be printed.
func spellings(value string) []string {
	var all []string
	for _, text := range append(strings.Split(value, "\n"), value) {
		// A shell drops the space around a value, so match without it.
		trimmed := strings.TrimSpace(text)
		if longEnough(trimmed) {
			all = appendSpellings(all, trimmed)
		} else if text = strings.TrimSuffix(text, "\r"); trimmed != "" && longEnough(text) {
			all = appendSpellings(all, text)
		}
	}
	slices.Sort(all)
	return slices.Clone(slices.Compact(all))
}

func appendSpellings(all []string, text string) []string {
	query := url.QueryEscape(text)
	if query == text {
		return append(all, text)
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	forHTML, _ := json.Marshal(text)
	plain := unquoted(strings.TrimSpace(encoded.String()))
	return append(all, text,
		plain, unquoted(string(forHTML)), asciiJSON(plain), strings.ReplaceAll(asciiJSON(plain), "/", `\/`),
		unquoted(strconv.Quote(text)), unquoted(strconv.QuoteToASCII(text)),
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(text),
		(&url.URL{Path: text}).EscapedPath(), url.User(text).String(),
	)
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

// asciiJSON escapes all that is not ASCII, as many JSON encoders do.
func asciiJSON(text string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			b = append(b, byte(unit))
		} else {
			b = fmt.Appendf(b, `\u%04x`, unit)
		}
	}
	return string(b)
}
