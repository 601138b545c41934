package compare

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
)

// addSecret reports that a value differs, without showing it.
func (c *changes) addSecret(key, old, now string) {
	c.add(key, old, now)
	if old != now {
		last := &(*c)[len(*c)-1]
		last.Old, last.New = "", ""
	}
}

// addURL hides a URL that has a password or a query, which may hold a token.
func (c *changes) addURL(key, old, now string) {
	if strings.ContainsAny(old+now, "@?") {
		c.addSecret(key, old, now)
	} else {
		c.add(key, old, now)
	}
}

func (c *changes) addAPI(a, b *config.Config) {
	c.add("api.listen", a.API.Listen, b.API.Listen)
	c.addSecret("api.token", a.API.Token, b.API.Token)
	c.addSecret("api.read_token", a.API.ReadToken, b.API.ReadToken)
	c.addPath("api.tls.cert", a, b, func(cfg *config.Config) string { return cfg.API.TLSCert })
	c.addPath("api.tls.key", a, b, func(cfg *config.Config) string { return cfg.API.TLSKey })
	c.add("api.plugins", set(a.API.Plugins), set(b.API.Plugins))
}

// addOptions compares the simple job keys. It leaves out the defaults of an added or removed job.
func (c *changes) addOptions(a, b *config.Job) {
	before := a.Options()
	for i, now := range b.Options() {
		old := before[i]
		switch {
		case a.Key == "" && now.IsDefault, b.Key == "" && old.IsDefault:
		case now.IsSecret:
			c.addSecret(now.Key, old.Value, now.Value)
		default:
			c.add(now.Key, old.Value, now.Value)
		}
	}
	if a.Key != "" && b.Key != "" {
		c.add("priority", strconv.Itoa(a.Priority), strconv.Itoa(b.Priority))
	}
}

func (c *changes) addListener(a, b *config.Listener) {
	a, b = cmp.Or(a, &config.Listener{}), cmp.Or(b, &config.Listener{})
	c.add("events", set(a.Events), set(b.Events))
	c.add("veto", flag(a.Veto), flag(b.Veto))
	c.addMatcher("match", a.Match, b.Match)
	c.addMatcher("except", a.Except, b.Except)
	if len(a.Events) > 0 && len(b.Events) > 0 {
		c.add("backlog", strconv.Itoa(a.Backlog), strconv.Itoa(b.Backlog))
	}
}

func (c *changes) addMatcher(key string, a, b config.Matcher) {
	c.add(key+".job", set(a.Jobs), set(b.Jobs))
	c.add(key+".group", set(a.Groups), set(b.Groups))
	c.add(key+".trigger", set(a.Triggers), set(b.Triggers))
}

func flag(on bool) string {
	if on {
		return "true"
	}
	return ""
}

// set formats an unordered list. It returns "" for an empty one.
func set(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(slices.Sorted(slices.Values(items)), ", ") + "]"
}
