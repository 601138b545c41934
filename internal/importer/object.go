package importer

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// object is a value of a Kubernetes manifest, which knows what has been read of
// it. One that is missing has no Value.
type object struct {
	*data.Value
	manifest *manifests
	key      string
	// line is that of its key, or of the nearest value around it if it is missing.
	line int
	// read holds the parts that have been asked for, by key or by index.
	read map[string]*object
}

func (o *object) missing() bool { return o.Value == nil || o.Kind == data.Null }

func (o *object) part(id, key string, v *data.Value, line int) *object {
	if o.read[id] == nil {
		if o.read == nil {
			o.read = map[string]*object{}
		}
		o.read[id] = &object{Value: v, manifest: o.manifest, key: key, line: line}
	}
	return o.read[id]
}

func (o *object) is(kind data.Kind, what string) bool {
	if o.missing() {
		return false
	}
	fits := o.Kind == kind || kind == data.Plain && o.Kind == data.Quoted
	if !fits {
		o.manifest.refuse(o.line, o.key+" must be "+what, "check it against kubectl explain cronjob")
	}
	return fits
}

// get follows a path of keys.
func (o *object) get(key string, more ...string) *object {
	var value *data.Value
	line := o.line
	if o.is(data.Map, "a map") {
		for _, f := range o.Fields {
			if f.Key == key {
				value, line = f.Value, f.Pos.Line+o.manifest.offset
			}
		}
	}
	found := o.part(key, key, value, line)
	if len(more) > 0 {
		return found.get(more[0], more[1:]...)
	}
	return found
}

func (o *object) items() (items []*object) {
	if o.is(data.List, "a list") {
		for i, item := range o.Items {
			items = append(items, o.part(strconv.Itoa(i), "an item of "+o.key, item, item.Pos.Line+o.manifest.offset))
		}
	}
	return items
}

func (o *object) text() string {
	if !o.is(data.Plain, "text") || !o.manifest.spend(o.line, len(o.Text)) {
		return ""
	}
	return o.Text
}

// count reads a whole number, or gives otherwise if there is none.
func (o *object) count(otherwise int64) int64 {
	if o.missing() {
		return otherwise
	}
	n, err := strconv.ParseUint(o.text(), 10, 32)
	if err != nil {
		o.manifest.refuse(o.line, fmt.Sprintf("%s is %.80q", o.key, o.Text), "give it a whole number, 0 or more")
	}
	return int64(n)
}

func (o *object) isTrue() bool {
	switch strings.ToLower(o.text()) {
	case "true", "yes", "on":
		return true
	case "", "false", "no", "off":
	default:
		o.manifest.refuse(o.line, fmt.Sprintf("%s is %.80q", o.key, o.Text), "give it true or false")
	}
	return false
}

// unread names the keys that were never asked for, in the maps that were looked into.
func (o *object) unread() (keys []string) {
	if o.read == nil || o.missing() {
		return nil
	}
	for _, f := range o.Fields {
		empty := f.Value.Text == "" && len(f.Value.Items)+len(f.Value.Fields) == 0 || f.Value.Kind == data.Null
		if part := o.read[f.Key]; part != nil {
			keys = append(keys, part.unread()...)
		} else if !empty {
			keys = append(keys, fmt.Sprintf("%s (line %d)", f.Key, f.Pos.Line+o.manifest.offset))
		}
	}
	for i := range o.Items {
		if part := o.read[strconv.Itoa(i)]; part != nil {
			keys = append(keys, part.unread()...)
		}
	}
	return keys
}
