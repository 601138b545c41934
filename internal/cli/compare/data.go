package compare

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
)

// addData compares maps key by key, and other values as a whole. References are not resolved.
func (c *changes) addData(key string, a, b *data.Value) {
	if a == b {
		return
	}
	if !isMap(a) || !isMap(b) {
		c.addValue(key, a, b)
		return
	}
	old, updated := fields(a), fields(b)
	if len(old)+len(updated) == 0 && strings.Contains(key, ".") {
		c.addValue(key, a, b)
	}
	for _, name := range union(old, updated) {
		c.addData(key+"."+name, old[name], updated[name])
	}
}

func (c *changes) addValue(key string, a, b *data.Value) {
	if a != nil && b != nil && a.Text != "" && a.Text == b.Text && a.Kind != b.Kind && mayBeNumberOrBool(a.Text) {
		// Only the quotes differ, and here they matter.
		c.add(key, quoteIfNeeded(a), quoteIfNeeded(b))
		return
	}
	if key == "data.sign" && (config.HasLiteralSigningKey(a) || config.HasLiteralSigningKey(b)) {
		c.addSecret(key, formatFlowStyle(a, false), formatFlowStyle(b, false))
		return
	}
	c.add(key, formatFlowStyle(a, false), formatFlowStyle(b, false))
}

func isMap(v *data.Value) bool { return v == nil || v.Kind == data.Map }

func fields(v *data.Value) map[string]*data.Value {
	byKey := map[string]*data.Value{}
	if v != nil {
		for _, f := range v.Fields {
			byKey[f.Key] = f.Value
		}
	}
	return byKey
}

var numeric = regexp.MustCompile(`^[-+]?\.?\d[\w.+-]*$`)

// mayBeNumberOrBool reports whether text with no quotes could reach a plugin as a number or a boolean.
func mayBeNumberOrBool(text string) bool {
	return numeric.MatchString(text) ||
		slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(text))
}

// quoteIfNeeded quotes a scalar if it would otherwise have another type, or be ambiguous inside a list or map.
func quoteIfNeeded(v *data.Value) string {
	if v.Kind == data.Quoted && mayBeNumberOrBool(v.Text) || v.Text == "" || v.Text == "null" || strings.ContainsAny(v.Text, `,[]{}"`) {
		return strconv.Quote(v.Text)
	}
	return v.Text
}

// formatFlowStyle formats a value in YAML's flow style, with sorted keys.
func formatFlowStyle(v *data.Value, nested bool) string {
	if v == nil {
		return ""
	}
	var parts []string
	switch v.Kind {
	case data.Null:
		return "null"
	case data.List:
		for _, item := range v.Items {
			parts = append(parts, formatFlowStyle(item, true))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case data.Map:
		byKey := fields(v)
		for _, name := range slices.Sorted(maps.Keys(byKey)) {
			parts = append(parts, name+": "+formatFlowStyle(byKey[name], true))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if nested || v.Text == "" || v.Text == "null" || strings.IndexAny(v.Text, "[{") == 0 {
		return quoteIfNeeded(v)
	}
	return v.Text
}
