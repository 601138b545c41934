package importer

import (
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
)

// readData reads the job-data-map of a job or a trigger.
func (q *quartz) readData(n *node, e *element, keys *dataKeys) {
	var data table
	for _, entry := range e.get("job-data-map").all("entry") {
		key := q.required(entry, "key").text
		value := literal(entry.get("value").text)
		value.line = entry.line
		name := keys.name(key)
		if config.IsReservedDataKey(key) {
			q.note(value, entry.line, "the data key %.80q is renamed to %.80q, so that it is not taken for a setting of the job", key, name)
		} else if name != key {
			q.note(value, entry.line, "the data key %.80q is renamed to %.80q, since each key must give a command a distinct variable name in ASCII", key, name)
		}
		data.put(name, value)
	}
	data.addTo(n, "data")
}

// dataKeys names the data keys of a job and its triggers. A key has one name in
// all of them, so that a trigger's value still overrides the job's.
type dataKeys struct {
	bySource  map[string]string
	variables names
}

func newDataKeys() *dataKeys { return &dataKeys{bySource: map[string]string{}, variables: names{}} }

var (
	notInDataKey = pattern(`[^\w. -]`)
	nonWord      = pattern(`\W`)
)

// name returns the key itself, unless check would report it.
func (k *dataKeys) name(key string) string {
	if name, known := k.bySource[key]; known {
		return name
	}
	name := notInDataKey().ReplaceAllString(key, "_")
	if config.IsReservedDataKey(name) {
		name = "quartz-" + name
	}
	variable := strings.ToUpper(nonWord().ReplaceAllString(name, "_"))
	name += strings.TrimPrefix(k.variables.claim("", variable, "_"), variable)
	k.bySource[key] = name
	return name
}
