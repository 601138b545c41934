package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Labels describe a node, or the nodes that may run a job. Each is NAME=VALUE. The list is sorted.
type Labels []string

var labelPart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\pL\pN_./:-]+$`)
})

const labelRemedy = "a label's name and value can contain letters, digits and _ . / : -"

// ParseLabels reads a node's labels. Each text is NAME=VALUE, or several of those separated by commas.
// A node can have several values for one name.
func ParseLabels(texts []string) (Labels, error) {
	var labels Labels
	for text := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		name, value, _ := strings.Cut(text, "=")
		label, ok := newLabel(name, value)
		if !ok {
			return nil, fmt.Errorf("the label %s is not NAME=VALUE, such as role=web; %s", quote(text), labelRemedy)
		}
		labels = append(labels, label)
	}
	slices.Sort(labels)
	return slices.Compact(labels), nil
}

func newLabel(name, value string) (label string, ok bool) {
	name = strings.TrimSpace(name)
	value = strings.TrimSpace(value)
	return name + "=" + value, labelPart().MatchString(name) && labelPart().MatchString(value)
}

// Include reports whether l has all the wanted labels.
func (l Labels) Include(wanted Labels) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(l, label) })
}

func (l Labels) String() string { return strings.Join(l, ",") }

// labelsSetting is a map from the names of labels to their values.
type labelsSetting struct{ parsedValue[Labels] }

func (l *labelsSetting) parse(p *parser, e entry) bool {
	if e.Value.Kind != data.Map {
		return p.reportWrongType(e, e.Value)
	}
	for _, f := range e.Value.Fields {
		if !p.expectLiteral(entry{&data.Field{Key: "the label " + quote(f.Key)}, "one value, such as web"}, f.Value) {
			continue
		}
		if label, ok := newLabel(f.Key, f.Value.Text); ok {
			l.value = append(l.value, label)
		} else {
			p.report(f.Pos, "the label "+quote(label)+" is not valid", labelRemedy)
		}
	}
	slices.Sort(l.value)
	return len(l.value) == len(e.Value.Fields)
}

func (*labelsSetting) schema(schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"object"}, Additional: scalarMatching(notBlank)}
}

func formatLabels(labels Labels) string {
	if len(labels) == 0 {
		return ""
	}
	return "{" + strings.ReplaceAll(strings.Join(labels, ", "), "=", ": ") + "}"
}
