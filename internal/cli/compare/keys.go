package compare

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
)

// addSecret reports that a value differs, without showing it.
func (c *changes) addSecret(key, old, updated string) {
	c.add(key, old, updated)
	if old != updated {
		last := &(*c)[len(*c)-1]
		last.Old, last.New = "", ""
	}
}

// addURL hides a URL that has a password or a query, which may hold a token.
func (c *changes) addURL(key, old, updated string) {
	if strings.ContainsAny(old+updated, "@?") {
		c.addSecret(key, old, updated)
	} else {
		c.add(key, old, updated)
	}
}

func (c *changes) addAPI(a, b *config.Config) {
	c.add("api.listen", a.API.Listen, b.API.Listen)
	c.addSecret("api.token", a.API.Token, b.API.Token)
	c.addSecret("api.read_token", a.API.ReadToken, b.API.ReadToken)
	c.addTokens(a.API.Tokens, b.API.Tokens)
	c.addPath("api.tls.cert", a, b, func(cfg *config.Config) string { return cfg.API.TLSCert })
	c.addPath("api.tls.key", a, b, func(cfg *config.Config) string { return cfg.API.TLSKey })
	c.add("api.plugins", formatSet(a.API.Plugins), formatSet(b.API.Plugins))
}

func (c *changes) addTokens(a, b []config.Token) {
	byName := func(tokens []config.Token) map[string]config.Token {
		named := map[string]config.Token{}
		for _, token := range tokens {
			named[token.Name] = token
		}
		return named
	}
	old, updated := byName(a), byName(b)
	for _, name := range union(old, updated) {
		prefix := "api.tokens." + name
		c.addSecret(prefix+".token", old[name].Value, updated[name].Value)
		c.add(prefix+".access", string(old[name].Access), string(updated[name].Access))
		c.add(prefix+".jobs", formatSet(old[name].Jobs), formatSet(updated[name].Jobs))
	}
}

// addOptions compares the simple job keys. It leaves out the defaults of an added or removed job.
func (c *changes) addOptions(a, b *config.Job) {
	before := a.Options()
	for i, updated := range b.Options() {
		old := before[i]
		switch {
		case a.Key == "" && updated.IsDefault, b.Key == "" && old.IsDefault:
		case updated.Key == "for_each" && a.ForEach.Input != "" && a.ForEach.Input == b.ForEach.Input:
			c.addForEach(a.ForEach, b.ForEach)
		case updated.Key == "inputs" && a.InputSchemas != nil && b.InputSchemas != nil:
			c.addData("inputs", a.InputSchemas.Value(), b.InputSchemas.Value())
		case updated.IsSecret:
			c.addSecret(updated.Key, old.Value, updated.Value)
		default:
			c.add(updated.Key, old.Value, updated.Value)
		}
	}
	if a.Key != "" && b.Key != "" {
		c.add("priority", strconv.Itoa(a.Priority), strconv.Itoa(b.Priority))
	}
}

// addForEach lists only the values that were added or removed, because the others are not affected.
func (c *changes) addForEach(a, b config.ForEach) {
	without := func(values, others []string) []string {
		others = slices.Sorted(slices.Values(others))
		return slices.DeleteFunc(slices.Clone(values), func(value string) bool {
			_, found := slices.BinarySearch(others, value)
			return found
		})
	}
	c.add("for_each."+b.Input, formatSet(without(a.Values, b.Values)), "")
	c.add("for_each."+b.Input, "", formatSet(without(b.Values, a.Values)))
}

func (c *changes) addListener(a, b *config.Listener) {
	a, b = cmp.Or(a, &config.Listener{}), cmp.Or(b, &config.Listener{})
	c.add("events", formatSet(a.Events), formatSet(b.Events))
	c.add("veto", formatFlag(a.Veto), formatFlag(b.Veto))
	c.addMatcher("match", a.Match, b.Match)
	c.addMatcher("except", a.Except, b.Except)
	if len(a.Events) > 0 && len(b.Events) > 0 {
		c.add("backlog", strconv.Itoa(a.Backlog), strconv.Itoa(b.Backlog))
	}
}

func (c *changes) addMatcher(key string, a, b config.Matcher) {
	c.add(key+".job", formatSet(a.Jobs), formatSet(b.Jobs))
	c.add(key+".group", formatSet(a.Groups), formatSet(b.Groups))
	c.add(key+".trigger", formatSet(a.Triggers), formatSet(b.Triggers))
}

func formatFlag(on bool) string {
	if on {
		return "true"
	}
	return ""
}

// formatSet formats an unordered list. It returns "" for an empty one.
func formatSet(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(slices.Sorted(slices.Values(items)), ", ") + "]"
}
