package config

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const referencePage = "../docs/configuration.md"

// flatten gives the keys of each section in its place, by their paths.
func flatten(prefix string, of table) (flat []key) {
	for _, k := range of.keys() {
		k.name = prefix + k.name
		switch s := k.setting.(type) {
		case *secretSection:
			flat = append(flat, flatten(k.name+".", s.table)...)
		case *section:
			if k.name == "defaults" {
				flat = append(flat, k)
			} else {
				flat = append(flat, flatten(k.name+".", s.table)...)
			}
		case *nestedTable[tlsKeys, *tlsKeys]:
			flat = append(append(flat, k), flatten(k.name+".", &s.table)...)
		case *namedTables[poolKeys, *poolKeys]:
			flat = append(append(flat, k), flatten(k.name+".NAME.", &poolKeys{})...)
		case *namedTables[tokenKeys, *tokenKeys]:
			flat = append(append(flat, k), flatten(k.name+".NAME.", &tokenKeys{})...)
		default:
			flat = append(flat, k)
		}
	}
	return flat
}

// without leaves out the keys that the page has in another table.
func without(keys, elsewhere []key) []key {
	return slices.DeleteFunc(keys, func(k key) bool {
		return slices.ContainsFunc(elsewhere, func(other key) bool { return other.name == k.name && other.doc == k.doc })
	})
}

func pageTables() map[string][]key {
	job, trigger, cause := new(jobKeys).keys, new(triggerKeys).keys, new(requestTriggerKeys).keys
	data := keysNamed(job(), "data")
	return map[string][]key{
		"top":      flatten("", &fileKeys{}),
		"job":      without(job(), without(trigger(), data)),
		"retry":    new(retryKeys).keys(),
		"trigger":  without(trigger(), cause()),
		"cause":    slices.Insert(cause(), 1, flatten("after.", &afterKeys{})...),
		"listener": without(new(listenerKeys).keys(), job()),
		"matcher":  new(matcherKeys).keys(),
		"calendar": new(calendarKeys).keys(),
	}
}

func TestReferenceTablesAreCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePage)
	must(t, err)
	tables, marked := pageTables(), regexp.MustCompile(`<!-- keys: (\w+) -->\n(?:\|.*\n)+`)
	want := marked.ReplaceAllStringFunc(string(page), func(old string) string {
		name := marked.FindStringSubmatch(old)[1]
		rows := []string{"<!-- keys: " + name + " -->", "| Key | Default | Meaning |", "|---|---|---|"}
		for _, k := range tables[name] {
			rows = append(rows, strings.Replace("| `"+k.name+"` | "+k.defaultDoc+" | "+k.doc+" |", "|  |", "| |", 1))
		}
		delete(tables, name)
		return strings.Join(rows, "\n") + "\n"
	})
	for name := range tables {
		t.Errorf("the page lacks the table %s", name)
	}
	if *update {
		write(t, referencePage, want)
	} else if want != string(page) {
		t.Error("the page's tables differ from the key tables; run go test ./config -update")
	}
}
