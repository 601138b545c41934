package importer

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

var (
	property       = lazyRegexp(`^((?:\\.|[^\s=:\\])+)\s*[=:]?\s*(.*)$`)
	propertyEscape = lazyRegexp(`(\\u[[:xdigit:]]{4})+|\\.`)
	quartzPrefix   = lazyRegexp(`^(spring\.quartz\.properties\.)?(org\.)?quartz\.`)
)

// readProperties takes the scheduler's settings from a quartz.properties, or .NET's quartz.config.
func (c *conversion) readProperties(file File) {
	defer func(name string) { c.file = name }(c.file)
	c.file = file.Name
	var scheduler orderedMap
	threads := int64(0)
	for _, p := range propertiesIn(c.decode(file)) {
		p.text = strings.TrimSpace(p.text) // Quartz trims its settings.
		switch quartzPrefix().ReplaceAllString(p.name, "") {
		case "scheduler.instanceName":
			name := safeName(p.text)
			if strings.Contains(name, "\uFFFD") {
				c.reject(p.line, "this line is not UTF-8 text", `save the file as UTF-8, or write the characters as \u escapes`)
			} else if name != p.text {
				c.note(&c.root, p.line, "the scheduler's name is changed to %q, because a name cannot contain /, :, ${ or a control character", name)
			}
			if name != "" {
				scheduler.put("name", text(name))
			}
		case "threadPool.threadCount", "threadPool.maxConcurrency":
			threads = c.integer(p, 0, 1, math.MaxInt32)
		case "jobStore.misfireThreshold":
			scheduler.put("misfire_threshold", bareWord(formatDuration(time.Duration(c.integer(p, 60_000, 1, maxDuration.Milliseconds()))*time.Millisecond)))
		default: // Its value may be a password.
			c.note(&c.root, p.line, "the property %s is left out", p.name)
		}
	}
	scheduler.addTo(&c.root, "scheduler")
	if threads > 0 {
		c.root.ensure("thread_pools").ensure("default").set("size", number(threads))
	}
}

func propertiesIn(text string) (all []*element) {
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		first := i + 1
		line := trimIndent(lines[i])
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		var whole strings.Builder
		for ; endsWithBackslash(line) && i+1 < len(lines); line = trimIndent(lines[i]) {
			whole.WriteString(line[:len(line)-1])
			i++
		}
		if found := property().FindStringSubmatch(whole.String() + line); found != nil {
			all = append(all, &element{name: unescapeProperty(found[1]), line: first, text: unescapeProperty(found[2])})
		}
	}
	return all
}

func trimIndent(line string) string { return strings.TrimLeft(line, " \t\f") }

func endsWithBackslash(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

func unescapeProperty(value string) string {
	value = strings.ToValidUTF8(value, "\uFFFD")
	if !strings.Contains(value, `\`) {
		return value
	}
	return propertyEscape().ReplaceAllStringFunc(value, func(escaped string) string {
		if len(escaped) < len(`\u0000`) {
			return cmp.Or(controlEscapes[escaped], escaped[1:])
		}
		var units []uint16
		for digits := range strings.SplitSeq(escaped[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16) // The pattern matched four hexadecimal digits.
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

var controlEscapes = map[string]string{`\t`: "\t", `\n`: "\n", `\r`: "\r", `\f`: "\f"}
