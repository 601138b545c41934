package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

func isScalar(v *data.Value) bool { return v.Kind == data.Plain || v.Kind == data.Quoted }

// literal reports whether v is text that means what it says.
func (p *parser) literal(e entry, v *data.Value) bool {
	if !isScalar(v) || strings.TrimSpace(v.Text) == "" {
		return p.misfit(e, v)
	}
	if refs, err := data.Refs(v.Text); len(refs) > 0 || err != nil {
		p.report(v.Pos, e.Key+" takes no reference", "write the value out, as only what a job is given to run with is resolved")
		return false
	}
	return p.straightQuotes(v)
}

// straightQuotes refuses a value that a word processor has quoted.
func (p *parser) straightQuotes(v *data.Value) bool {
	if curlyQuoted(v) {
		p.report(v.Pos, curlyCause, curlyRemedy)
		return false
	}
	return true
}

const (
	curlyQuotes = "“”‘’„«"
	curlyCause  = "YAML does not take curly quotes for quotes"
	curlyRemedy = `type " in their place`
)

func curlyQuoted(v *data.Value) bool {
	return v.Kind == data.Plain && strings.TrimLeft(v.Text, curlyQuotes) != v.Text
}

// text is any scalar, as it was typed.
type text struct {
	origin
	value string
}

func (t *text) read(p *parser, e entry) bool {
	if !p.literal(e, e.Value) {
		return false
	}
	t.value = strings.TrimSpace(e.Value.Text)
	return true
}

// optionalText may be "", to undo an inherited value.
type optionalText struct{ text }

func (t *optionalText) read(p *parser, e entry) bool {
	return e.Value.Kind == data.Quoted && e.Value.Text == "" || t.text.read(p, e)
}

// prose is only ever shown, so it may hold anything.
type prose struct{ text }

func (t *prose) read(p *parser, e entry) bool {
	if isScalar(e.Value) {
		t.value = strings.TrimSpace(e.Value.Text)
	} else if e.Value.Kind != data.Null {
		return p.misfit(e, e.Value)
	}
	return true
}

// maxName keeps a key well inside what a database can index.
const maxName = 255

// name is a part of an address such as group/job:group/trigger.
type name struct{ text }

func (n *name) read(p *parser, e entry) bool {
	if !n.text.read(p, e) {
		return false
	}
	if len(n.value) > maxName {
		p.report(e.Value.Pos, fmt.Sprintf("the %s is longer than the limit of %d bytes", e.Key, maxName), "shorten it")
		return false
	}
	i := strings.IndexFunc(n.value, func(r rune) bool { return r == '/' || r == ':' || unicode.IsControl(r) })
	if i < 0 {
		return true
	}
	found := []rune(n.value[i:])[0]
	remedy := "use - or _ in its place"
	if found == '/' && e.Key == "name" {
		remedy += ", or give the part before it as group"
	}
	p.report(e.Value.Pos, fmt.Sprintf("the %s %s may not hold %q", e.Key, quote(n.value), string(found)), remedy)
	return false
}

// choice is one of a few words, in any case.
type choice struct {
	text
	options []string
}

func (c *choice) of(options ...string) *choice {
	c.options = options
	return c
}

func (c *choice) read(p *parser, e entry) bool {
	if !c.text.read(p, e) {
		return false
	}
	c.value = p.choose(e, e.Value, c.options)
	return c.value != ""
}

// choose returns the option that v is, or "".
func (p *parser) choose(e entry, v *data.Value, options []string) string {
	word := strings.ToLower(strings.TrimSpace(v.Text))
	if slices.Contains(options, word) {
		return word
	}
	p.report(v.Pos, fmt.Sprintf("unknown %s %s", e.Key, quote(v.Text)), suggest(word, options, "use "+oneOf(options)))
	return ""
}

// boolean is true or false, in any of YAML's spellings.
type boolean struct {
	origin
	value bool
}

func (b *boolean) read(p *parser, e entry) bool {
	if !p.literal(e, e.Value) {
		return false
	}
	switch strings.ToLower(strings.TrimSpace(e.Value.Text)) {
	case "true", "yes", "on":
		b.value = true
	case "false", "no", "off":
	default:
		return p.misfit(e, e.Value)
	}
	return true
}

// integer is a whole number in decimal, so 010 is ten.
type integer struct {
	origin
	value int
}

func (n *integer) read(p *parser, e entry) bool {
	if !p.literal(e, e.Value) {
		return false
	}
	value, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(e.Value.Text), "_", ""))
	if err != nil {
		p.report(e.Value.Pos, fmt.Sprintf("%s must be a whole number, not %s", e.Key, quote(e.Value.Text)), "give it "+e.about)
		return false
	}
	n.value = value
	return true
}

func (n *integer) or(otherwise int) int {
	if n.given() {
		return n.value
	}
	return otherwise
}

// count is an integer of 1 or more.
type count struct{ integer }

func (n *count) read(p *parser, e entry) bool {
	if !n.integer.read(p, e) {
		return false
	}
	if n.value < 1 {
		p.report(e.Value.Pos, e.Key+" must be 1 or more", "give it "+e.about)
	}
	return n.value >= 1
}

// duration is a length of time, which may be 0.
type duration struct {
	origin
	value time.Duration
}

func (d *duration) read(p *parser, e entry) bool {
	if !p.literal(e, e.Value) {
		return false
	}
	var err error
	d.value, err = schedule.ParseDuration(e.Value.Text)
	if err != nil {
		p.reportError(e.Value.Pos, err)
	}
	return err == nil
}

func (d *duration) or(otherwise time.Duration) time.Duration {
	if d.given() {
		return d.value
	}
	return otherwise
}

// period is a duration above 0.
type period struct{ duration }

func (d *period) read(p *parser, e entry) bool {
	if !d.duration.read(p, e) {
		return false
	}
	if d.value == 0 {
		p.report(e.Value.Pos, e.Key+" must be longer than 0", "give it "+e.about)
	}
	return d.value > 0
}

// zone is a time zone, by its IANA name.
type zone struct {
	origin
	value *time.Location
}

func (z *zone) read(p *parser, e entry) bool {
	if !p.literal(e, e.Value) {
		return false
	}
	var err error
	z.value, err = p.cfg.zones.load(strings.TrimSpace(e.Value.Text))
	if err != nil {
		p.reportError(e.Value.Pos, err)
	}
	return err == nil
}
