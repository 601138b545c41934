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

// expectLiteral reports an error and returns false unless v is a non-blank scalar without references.
func (p *parser) expectLiteral(e entry, v *data.Value) bool {
	if !isScalar(v) || strings.TrimSpace(v.Text) == "" {
		return p.reportWrongType(e, v)
	}
	if refs, err := data.Refs(v.Text); len(refs) > 0 || err != nil {
		p.report(v.Pos, e.Key+" cannot contain a reference that is resolved for each run", "use a literal value, or ${var:NAME} with the variable declared under vars")
		return false
	}
	return p.expectStraightQuotes(v)
}

// expectStraightQuotes reports an error and returns false if v starts with a curly quote.
func (p *parser) expectStraightQuotes(v *data.Value) bool {
	if startsWithCurlyQuote(v) {
		p.report(v.Pos, curlyCause, curlyRemedy)
		return false
	}
	return true
}

const (
	curlyQuotes = "“”‘’„«"
	curlyCause  = "YAML does not treat curly quotes as quotes"
	curlyRemedy = `replace them with "`
)

func startsWithCurlyQuote(v *data.Value) bool {
	return v.Kind == data.Plain && strings.TrimLeft(v.Text, curlyQuotes) != v.Text
}

// stringSetting is any scalar, as it was typed.
type stringSetting struct{ parsedValue[string] }

func (t *stringSetting) parse(p *parser, e entry) bool {
	if !p.expectLiteral(e, e.Value) {
		return false
	}
	t.value = strings.TrimSpace(e.Value.Text)
	return true
}

// freeTextSetting is text that is only displayed, so it may be empty or look like a reference.
type freeTextSetting struct{ stringSetting }

func (t *freeTextSetting) parse(p *parser, e entry) bool {
	if isScalar(e.Value) {
		t.value = strings.TrimSpace(e.Value.Text)
	} else if e.Value.Kind != data.Null {
		return p.reportWrongType(e, e.Value)
	}
	return true
}

// MaxNameLength is the most bytes in a name or a group. It keeps a job's key short enough for a database index.
const MaxNameLength = 255

// nameSetting is a name or a group. It cannot contain the separators in group/job:group/trigger.
type nameSetting struct{ stringSetting }

func (n *nameSetting) parse(p *parser, e entry) bool {
	if !n.stringSetting.parse(p, e) {
		return false
	}
	if len(n.value) > MaxNameLength {
		p.report(e.Value.Pos, fmt.Sprintf("the %s is longer than the limit of %d bytes", e.Key, MaxNameLength), "shorten it")
		return false
	}
	i := strings.IndexFunc(n.value, func(r rune) bool { return r == '/' || r == ':' || unicode.IsControl(r) })
	if i < 0 {
		return true
	}
	found := []rune(n.value[i:])[0]
	remedy := "use - or _ instead"
	if found == '/' && e.Key == "name" {
		remedy += ", or move the part before it to the group key"
	}
	p.report(e.Value.Pos, fmt.Sprintf("the %s %s cannot contain %q", e.Key, quote(n.value), string(found)), remedy)
	return false
}

// choiceSetting is one word from a fixed set, in any letter case.
type choiceSetting struct {
	stringSetting
	options []string
}

func (c *choiceSetting) withOptions(options ...string) *choiceSetting {
	c.options = options
	return c
}

func (c *choiceSetting) parse(p *parser, e entry) bool {
	if !c.stringSetting.parse(p, e) {
		return false
	}
	c.value = p.matchOption(e, e.Value, c.options)
	return c.value != ""
}

// enumSetting is a choiceSetting whose value has its own type.
type enumSetting[T ~string] struct{ choiceSetting }

func (c *enumSetting[T]) get() T { return T(c.value) }

// matchOption returns the option that v names. If there is none, it reports an error and returns "".
func (p *parser) matchOption(e entry, v *data.Value, options []string) string {
	word := strings.ToLower(strings.TrimSpace(v.Text))
	if slices.Contains(options, word) {
		return word
	}
	p.report(v.Pos, fmt.Sprintf("unknown %s %s", e.Key, quote(v.Text)), suggest(word, options, "use "+joinOr(options)))
	return ""
}

// boolSetting is true or false, in any of YAML's spellings.
type boolSetting struct{ parsedValue[bool] }

func (b *boolSetting) parse(p *parser, e entry) bool {
	if !p.expectLiteral(e, e.Value) {
		return false
	}
	switch strings.ToLower(strings.TrimSpace(e.Value.Text)) {
	case "true", "yes", "on":
		b.value = true
	case "false", "no", "off":
	default:
		return p.reportWrongType(e, e.Value)
	}
	return true
}

// intSetting is a whole number in decimal, so 010 is ten.
type intSetting struct{ parsedValue[int] }

func (n *intSetting) parse(p *parser, e entry) bool {
	if !p.expectLiteral(e, e.Value) {
		return false
	}
	value, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(e.Value.Text), "_", ""))
	if err != nil {
		p.report(e.Value.Pos, fmt.Sprintf("%s must be a whole number, not %s", e.Key, quote(e.Value.Text)), "give it "+e.hint)
		return false
	}
	n.value = value
	return true
}

// positiveIntSetting is an integer of 1 or more.
type positiveIntSetting struct{ intSetting }

func (n *positiveIntSetting) parse(p *parser, e entry) bool {
	if !n.intSetting.parse(p, e) {
		return false
	}
	if n.value < 1 {
		p.report(e.Value.Pos, e.Key+" must be 1 or more", "give it "+e.hint)
	}
	return n.value >= 1
}

// durationSetting is a length of time, which may be 0.
type durationSetting struct{ parsedValue[time.Duration] }

func (d *durationSetting) parse(p *parser, e entry) bool {
	if !p.expectLiteral(e, e.Value) {
		return false
	}
	var err error
	d.value, err = schedule.ParseDuration(e.Value.Text)
	if err != nil {
		p.reportError(e.Value.Pos, err)
	}
	return err == nil
}

// positiveDurationSetting is a duration above 0.
type positiveDurationSetting struct{ durationSetting }

func (d *positiveDurationSetting) parse(p *parser, e entry) bool {
	if !d.durationSetting.parse(p, e) {
		return false
	}
	if d.value == 0 {
		p.report(e.Value.Pos, e.Key+" must be longer than 0", "give it "+e.hint)
	}
	return d.value > 0
}

// zoneSetting is a time zone, by its IANA name.
type zoneSetting struct{ parsedValue[*time.Location] }

func (z *zoneSetting) parse(p *parser, e entry) bool {
	if !p.expectLiteral(e, e.Value) {
		return false
	}
	var err error
	z.value, err = p.cfg.zones.load(strings.TrimSpace(e.Value.Text))
	if err != nil {
		p.reportError(e.Value.Pos, err)
	}
	return err == nil
}
