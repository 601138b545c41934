package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// listSetting is a list of scalars. A single scalar counts as a list of one.
type listSetting struct {
	origin
	items []*data.Value
}

func (t *listSetting) parse(p *parser, e entry) bool {
	if e.Value.Kind == data.Null {
		return p.reportWrongType(e, e.Value)
	}
	ok := true
	for _, item := range listOf(e.Value) {
		if p.expectLiteral(e, item) {
			t.items = append(t.items, item)
		} else {
			ok = false
		}
	}
	return ok
}

func (t *listSetting) get() []string {
	var values []string
	for _, item := range t.items {
		values = append(values, strings.TrimSpace(item.Text))
	}
	return values
}

// all reports whether check accepts every item. It does not stop at a failure, so that every error is reported.
func (t *listSetting) all(check func(item *data.Value, text string) bool) bool {
	ok := true
	for _, item := range t.items {
		ok = check(item, strings.TrimSpace(item.Text)) && ok
	}
	return ok
}

// nonEmptyListSetting is a list with at least one item.
type nonEmptyListSetting struct{ listSetting }

func (t *nonEmptyListSetting) parse(p *parser, e entry) bool {
	return p.expectNonEmpty(e) && t.listSetting.parse(p, e)
}

func (p *parser) expectNonEmpty(e entry) bool {
	if e.Value.Kind == data.List && len(e.Value.Items) == 0 {
		p.report(e.Value.Pos, e.Key+" is empty", "give it "+e.hint)
		return false
	}
	return true
}

// choiceListSetting is a list of words from a fixed set. chosen has them in the order of options.
type choiceListSetting struct {
	nonEmptyListSetting
	options, chosen []string
}

func (c *choiceListSetting) withOptions(options ...string) *choiceListSetting {
	c.options = options
	return c
}

func (c *choiceListSetting) parse(p *parser, e entry) bool {
	given := map[string]bool{}
	ok := c.nonEmptyListSetting.parse(p, e)
	for _, item := range c.items {
		given[p.matchOption(e, item, c.options)] = true
	}
	c.chosen = slices.DeleteFunc(slices.Clone(c.options), func(option string) bool { return !given[option] })
	return ok && !given[""]
}

// globListSetting is a list of patterns with *, ? and [ ].
type globListSetting struct{ nonEmptyListSetting }

func (g *globListSetting) parse(p *parser, e entry) bool {
	ok := g.nonEmptyListSetting.parse(p, e)
	return g.all(func(item *data.Value, glob string) bool {
		cause, remedy := globProblem(glob)
		if cause != "" {
			p.report(item.Pos, "the glob "+quote(glob)+" "+cause, remedy)
		}
		return cause == ""
	}) && ok
}

// globProblem returns why a glob is invalid, or empty strings. It also rejects shell syntax that
// Go would silently match differently.
func globProblem(glob string) (cause, remedy string) {
	for part := range strings.SplitSeq(glob, "/") {
		if _, err := path.Match(part, ""); err != nil {
			return "is malformed", `close each [ with a ], or write \[ for the character itself`
		}
	}
	_, braced, _ := strings.Cut(glob, "{")
	switch inside, _, closed := strings.Cut(braced, "}"); {
	case closed && strings.Contains(inside, ",") && !strings.Contains(glob, `\{`):
		return "uses { }, which is not supported", "give a list of globs"
	case strings.Contains(glob, "[!") && !strings.Contains(glob, `\[!`):
		return "uses [!, which is not supported", "write [^ instead"
	}
	return "", ""
}

// inputNamesSetting is a list of names that are valid and distinct as environment variables.
type inputNamesSetting struct{ listSetting }

func (n *inputNamesSetting) parse(p *parser, e entry) bool {
	ok := n.listSetting.parse(p, e)
	seen := map[string]string{}
	return n.all(func(item *data.Value, name string) bool {
		upper := strings.ToUpper(name)
		switch other, taken := seen[upper]; {
		case !data.IsVariableName(name):
			p.report(item.Pos, "the input "+quote(name)+" is not a valid variable name", "use ASCII letters, digits and _, and do not start with a digit")
		case taken:
			p.report(item.Pos, fmt.Sprintf("the inputs %s and %s would both be SIDEREAL_INPUT_%s", quote(other), quote(name), upper), "remove or rename one")
		default:
			seen[upper] = name
			return true
		}
		return false
	}) && ok
}
