package ics

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

const (
	maxDepth    = 16
	maxLines    = 1_000_000
	exportAgain = "export the calendar again"
)

var (
	// startsWithKeyword matches a line that affects times, and so must never be skipped.
	startsWithKeyword = regexp.MustCompile(`^(BEGIN|END|DTSTART|DTEND|DURATION|RRULE|RDATE|EXRULE|EXDATE|RECURRENCE-ID|STATUS|TZID|TZOFFSET)`)
	// indentedFile matches a file whose lines are indented for layout, as some templates write them.
	// In a normal file, the line after a BEGIN is never a continuation line.
	indentedFile = regexp.MustCompile(`BEGIN:V[A-Z]+[ \t]*\n+[ \t]+[A-Z-]+[;:]`)
	// indentation matches the space before a property in such a file.
	indentation = regexp.MustCompile(`(?m)^[ \t]+([A-Z][A-Z-]+[;:])`)
	// timestampValue matches the colon before a value that starts with a date.
	timestampValue = regexp.MustCompile(`: *\d{4}-?\d\d-?\d\d`)
)

// property is one unfolded line: NAME;PARAM=X:VALUE.
type property struct {
	line                int
	name, params, value string
}

// component is a block from a BEGIN line to its END line.
type component struct {
	line       int
	name       string
	properties []property
	children   []*component
	// defaultZone is the zone that its calendar names for times that have none, or nil.
	defaultZone *time.Location
}

// readComponents returns the components of all the calendars in a file.
func readComponents(content []byte) ([]*component, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, &Error{0, "the calendar is not text: " + err.Error(), "save it as UTF-8"}
	}
	open := []*component{{}}
	inText := false // The last property holds free text.
	// Concatenated files can each have a byte order mark.
	for number, line := range unfold(strings.ReplaceAll(string(text), "\ufeff", "")) {
		if number > maxLines {
			return nil, &Error{number, fmt.Sprintf("the calendar exceeds the limit of %d lines", maxLines), "export a shorter range of dates"}
		}
		p, ok := splitProperty(number, line)
		if len(open) == 1 && (p.name != "BEGIN" || !strings.EqualFold(p.value, "VCALENDAR")) {
			if len(open[0].children) > 0 && !startsWithKeyword.MatchString(line) {
				continue // Web servers append comments to a calendar.
			}
			return nil, &Error{number, fmt.Sprintf("expected BEGIN:VCALENDAR, found %.40q", line), "use an iCalendar (.ics) file"}
		}
		if !ok && inText && !startsWithKeyword.MatchString(line) {
			continue // The text has a line break that was not escaped.
		}
		if !ok {
			return nil, &Error{number, fmt.Sprintf("expected NAME:VALUE, found %.40q", line),
				"start a line that continues another with a space; if the file is cut short, " + exportAgain}
		}
		inText = !startsWithKeyword.MatchString(p.name)
		open, err = nest(open, p)
		if err != nil {
			return nil, err
		}
	}
	if last := open[len(open)-1]; len(open) > 1 {
		return nil, &Error{last.line, fmt.Sprintf("the file is cut short: this BEGIN:%.40s has no END", last.name), exportAgain}
	}
	if len(open[0].children) == 0 {
		return nil, &Error{0, "the calendar file is empty", exportAgain}
	}
	var components []*component
	for _, calendar := range open[0].children {
		zone, _ := schedule.LoadZone(calendar.value("X-WR-TIMEZONE")) // It is only a hint, and may be missing.
		for _, c := range calendar.children {
			c.defaultZone = zone
		}
		components = append(components, calendar.children...)
	}
	return components, nil
}

// nest adds a line to the innermost of the open components, and returns those still open.
func nest(open []*component, p property) ([]*component, error) {
	inner := open[len(open)-1]
	switch p.name {
	case "BEGIN":
		child := &component{line: p.line, name: strings.ToUpper(p.value)}
		if len(open) > maxDepth || child.name == "VCALENDAR" && len(open) > 1 || child.name == "VEVENT" && len(open) > 2 {
			return nil, p.fail(fmt.Sprintf("comes before the END of line %d", inner.line), fmt.Sprintf("add END:%.40s", inner.name))
		}
		inner.children = append(inner.children, child)
		return append(open, child), nil
	case "END":
		if !strings.EqualFold(p.value, inner.name) {
			return nil, p.fail(fmt.Sprintf("does not match the BEGIN:%.40s of line %d", inner.name, inner.line), exportAgain)
		}
		return open[:len(open)-1], nil
	}
	if p.value != "" { // An empty property is the same as none.
		inner.properties = append(inner.properties, p)
	}
	return open, nil
}

// unfold yields the lines that are not blank, each joined with those that
// continue it, and with the number of the first.
func unfold(text string) iter.Seq2[int, string] {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if indentedFile.MatchString(text) {
		text = indentation.ReplaceAllString(text, "$1")
	}
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		first := 0
		number := 0
		flush := func() bool {
			line := strings.TrimSpace(joined.String())
			joined.Reset()
			return line == "" || yield(first, line)
		}
		for line := range strings.SplitSeq(text, "\n") {
			number++
			switch {
			case line == "":
			case first > 0 && (line[0] == ' ' || line[0] == '\t'):
				joined.WriteString(line[1:])
			case !flush():
				return
			default:
				first = number
				joined.WriteString(line)
			}
		}
		flush()
	}
}

func splitProperty(number int, line string) (property, bool) {
	end := strings.IndexAny(line, ";:")
	if end <= 0 {
		return property{}, false
	}
	p := property{line: number, name: strings.ToUpper(strings.TrimSpace(line[:end]))}
	colon := end
	if line[end] == ';' {
		// Outlook's zone names hold colons, not always in quotes. Of the values
		// that follow parameters, only dates and times need their own colons.
		colon = strings.LastIndexByte(line, ':')
		if strings.Count(line, ":") > 1 {
			if found := timestampValue.FindStringIndex(line); found != nil {
				colon = found[0]
			}
		}
		if colon < end {
			return property{}, false
		}
		p.params = line[end+1 : colon]
	}
	p.value = strings.TrimSpace(line[colon+1:])
	return p, true
}

// param returns a parameter's value, or "".
func (p property) param(name string) string {
	quoted := false
	params := strings.FieldsFunc(p.params, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == ';' && !quoted
	})
	for _, param := range params {
		if key, value, _ := strings.Cut(param, "="); strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.Trim(value, `" `)
		}
	}
	return ""
}

func (p property) fail(cause, remedy string) error {
	return &Error{p.line, fmt.Sprintf("%s %.80q %s", p.name, p.value, cause), remedy}
}

// all returns the properties of that name.
func (c *component) all(name string) []property {
	var found []property
	for _, p := range c.properties {
		if p.name == name {
			found = append(found, p)
		}
	}
	return found
}

// first returns the first property of that name, or one with no value.
func (c *component) first(name string) (property, bool) {
	for _, p := range c.properties {
		if p.name == name {
			return p, true
		}
	}
	return property{}, false
}

// value returns the value of the first property of that name, or "".
func (c *component) value(name string) string {
	p, _ := c.first(name)
	return p.value
}

func (c *component) is(name, value string) bool { return strings.EqualFold(c.value(name), value) }

// listItems yields the items of a list that are not empty. Some programs escape its commas.
func listItems(list string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.ReplaceAll(list, `\,`, ","), func(r rune) bool { return r == ',' })
}

func (c *component) require(name string) (property, error) {
	p, ok := c.first(name)
	if !ok {
		return p, &Error{c.line, fmt.Sprintf("this %s has no %s", c.name, name), "add one, or " + exportAgain}
	}
	return p, nil
}
