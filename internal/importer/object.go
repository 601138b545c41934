package importer

import (
	"fmt"
	"strconv"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// object is a value in a Kubernetes manifest. It tracks which of its children were visited, so
// that the rest can be reported. A missing value has a nil Value.
type object struct {
	*data.Value
	manifest *manifestReader
	key      string
	// line is the line of its key. For a missing value, it is the line of the nearest parent.
	line int
	// visited holds the children that were accessed, by key or by index.
	visited map[string]*object
}

func (o *object) missing() bool { return o.Value == nil || o.Kind == data.Null }

func (o *object) child(id, key string, v *data.Value, line int) *object {
	if o.visited[id] == nil {
		if o.visited == nil {
			o.visited = map[string]*object{}
		}
		o.visited[id] = &object{Value: v, manifest: o.manifest, key: key, line: line}
	}
	return o.visited[id]
}

func (o *object) expect(kind data.Kind, what string) bool {
	if o.missing() {
		return false
	}
	fits := o.Kind == kind || kind == data.Plain && o.Kind == data.Quoted
	if !fits {
		o.manifest.reject(o.line, o.key+" must be "+what, "check it against kubectl explain cronjob")
	}
	return fits
}

// get follows a path of keys.
func (o *object) get(key string, more ...string) *object {
	var value *data.Value
	line := o.line
	if o.expect(data.Map, "a map") {
		for _, f := range o.Fields {
			if f.Key == key {
				value = f.Value
				line = int(f.Pos.Line) + o.manifest.offset
			}
		}
	}
	found := o.child(key, key, value, line)
	if len(more) > 0 {
		return found.get(more[0], more[1:]...)
	}
	return found
}

func (o *object) items() (items []*object) {
	if o.expect(data.List, "a list") {
		for i, item := range o.Items {
			items = append(items, o.child(strconv.Itoa(i), "an item of "+o.key, item, int(item.Pos.Line)+o.manifest.offset))
		}
	}
	return items
}

func (o *object) text() string {
	if !o.expect(data.Plain, "text") || !o.manifest.addSize(o.line, len(o.Text)) {
		return ""
	}
	return o.Text
}

// intOr returns the value as a whole number, or otherwise if it is missing.
func (o *object) intOr(otherwise int64) int64 {
	if o.missing() {
		return otherwise
	}
	n, err := strconv.ParseUint(o.text(), 10, 32)
	if err != nil {
		o.manifest.reject(o.line, fmt.Sprintf("%s is %.80q", o.key, o.Text), "give it a whole number, 0 or more")
	}
	return int64(n)
}

func (o *object) isTrue() bool { return o.manifest.parseBool(o.line, o.key, o.text()) }

// unread lists the keys that were not visited, in the maps that were.
func (o *object) unread() (keys []string) {
	if o.visited == nil || o.missing() {
		return nil
	}
	for _, f := range o.Fields {
		empty := f.Value.Text == "" && len(f.Value.Items)+len(f.Value.Fields) == 0 || f.Value.Kind == data.Null
		if part := o.visited[f.Key]; part != nil {
			keys = append(keys, part.unread()...)
		} else if !empty {
			keys = append(keys, fmt.Sprintf("%s (line %d)", f.Key, int(f.Pos.Line)+o.manifest.offset))
		}
	}
	for i := range o.Items {
		if part := o.visited[strconv.Itoa(i)]; part != nil {
			keys = append(keys, part.unread()...)
		}
	}
	return keys
}
