package importer

import (
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
)

// readData reads the job-data-map of a job or a trigger.
func (q *quartzReader) readData(n *node, e *element, keys *dataKeys) {
	var entries []*element
	for _, entry := range e.get("job-data-map").all("entry") {
		entries = append(entries, &element{name: q.required(entry, "key").text, text: entry.get("value").text, line: entry.line})
	}
	q.setData(n, entries, keys)
}

// setData sets the data key of a job or a trigger. Each entry has a key as its name, and a value as its text.
func (c *conversion) setData(n *node, entries []*element, keys *dataKeys) {
	var data orderedMap
	for _, entry := range entries {
		key := entry.name
		value := literal(entry.text)
		value.line = entry.line
		name := keys.name(key)
		if config.IsReservedDataKey(key) {
			c.note(value, entry.line, "the data key %.80q is renamed to %.80q, so that it is not mistaken for a job setting", key, name)
		} else if name != key {
			c.note(value, entry.line, "the data key %.80q is renamed to %.80q, because each key must map to a distinct ASCII variable name", key, name)
		}
		data.put(name, value)
	}
	data.addTo(n, "data")
}

// dataKeys chooses the output names of the data keys of a job and its triggers. A key gets the
// same name in all of them, so that a trigger's value still overrides the job's.
type dataKeys struct {
	bySource  map[string]string
	variables nameSet
}

func newDataKeys() *dataKeys { return &dataKeys{bySource: map[string]string{}, variables: nameSet{}} }

var (
	notInDataKey = lazyRegexp(`[^\w. -]`)
	nonWord      = lazyRegexp(`\W`)
)

// name returns the output name of a key. It is the key itself unless "sidereal check" would report that.
func (k *dataKeys) name(key string) string {
	if name, known := k.bySource[key]; known {
		return name
	}
	name := notInDataKey().ReplaceAllString(key, "_")
	if config.IsReservedDataKey(name) {
		name = "quartz-" + name
	}
	variable := strings.ToUpper(nonWord().ReplaceAllString(name, "_"))
	name += strings.TrimPrefix(k.variables.addUnique("", variable, "_"), variable)
	k.bySource[key] = name
	return name
}
