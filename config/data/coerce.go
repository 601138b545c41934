package data

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// maxNumberLength limits the cost of parsing one number.
const maxNumberLength = 1000

var (
	exactInteger = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)
	decimal      = regexp.MustCompile(`^[-+]?(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?$`)
	prefixed     = regexp.MustCompile(`^[-+]?0(x[0-9a-fA-F]+|o[0-7]+)$`)
)

// coerce converts an unquoted scalar to one of the allowed types. If none fits, it returns the
// text, which validation then rejects.
func coerce(text string, allowed typeSet) any {
	switch {
	case text == "" || len(text) > maxNumberLength:
		return text
	case allowed.has(typeString):
		return coerceLosslessly(text, allowed)
	}
	if allowed.has(typeBoolean) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true
		case "false", "no", "off":
			return false
		}
	}
	if allowed.has(typeNumber) {
		if n, ok := normalizeNumber(text); ok {
			return n
		}
	}
	return text
}

// coerceLosslessly is used when a string is also allowed. It converts only if the result has the
// same spelling, so 007 stays a string.
func coerceLosslessly(text string, allowed typeSet) any {
	switch {
	case allowed.has(typeBoolean) && (text == "true" || text == "false"):
		return text == "true"
	case !allowed.has(typeNumber) || !strings.ContainsAny(text[:1], "-0123456789"):
		return text
	case exactInteger.MatchString(text):
		return json.Number(text)
	case allowed.has(typeFraction) && strings.Contains(text, "."):
		if f, err := strconv.ParseFloat(text, 64); err == nil && strconv.FormatFloat(f, 'f', -1, 64) == text {
			return json.Number(text)
		}
	}
	return text
}

// normalizeNumber rewrites a number in JSON syntax without losing precision. It writes a whole
// number without an exponent, because decoders reject 1e3 as an integer.
func normalizeNumber(text string) (json.Number, bool) {
	if !decimal.MatchString(text) && !prefixed.MatchString(text) {
		return "", false
	}
	// Unlike big.Int, big.Rat does not take a leading 0 for octal.
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		return "", false
	}
	return jsonNumber(n), true
}

// coerceEmpty converts an empty value, null or ~ to one of the allowed types.
func coerceEmpty(word string, allowed typeSet) any {
	switch {
	case allowed.has(typeNull):
		return nil
	case allowed.has(typeString):
		return word
	case allowed.has(typeArray):
		return []any{}
	case allowed.has(typeObject):
		return map[string]any{}
	}
	return nil
}
