package compare

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
)

// addSecret says that a value differs, and not what it is.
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

// addRunKeys compares the keys that say how a job's runs are handled.
func (c *changes) addRunKeys(a, b *config.Job) {
	if a.Key == b.Key || a.Overlap+b.Overlap != config.OverlapWait {
		c.add("overlap", string(a.Overlap), string(b.Overlap))
	}
	c.add("retry", retry(a.Retry), retry(b.Retry))
	c.add("recover", flag(a.Recover), flag(b.Recover))
	c.add("paused", flag(a.Paused), flag(b.Paused))
	c.add("inputs", set(a.Inputs), set(b.Inputs))
	c.add("expect_success_within", optional(a.ExpectSuccessWithin), optional(b.ExpectSuccessWithin))
	c.addSecret("ping", a.Ping, b.Ping) // Its path is its password.
	if a.Key == b.Key {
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

// retry is as it would be typed, and empty for none.
func retry(r config.Retry) string {
	if r.Attempts == 0 {
		return ""
	}
	return "{attempts: " + strconv.Itoa(r.Attempts) + ", delay: " + cmp.Or(optional(r.Delay), "0s") +
		", multiplier: " + strconv.FormatFloat(r.Multiplier, 'g', -1, 64) + ", max_delay: " + cmp.Or(optional(r.MaxDelay), "0s") + "}"
}

func flag(on bool) string {
	if on {
		return "true"
	}
	return ""
}

// set writes a list whose order means nothing, and is empty for an empty one.
func set(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(slices.Sorted(slices.Values(items)), ", ") + "]"
}
