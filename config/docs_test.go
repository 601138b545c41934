package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func reference(t *testing.T) string {
	page, err := os.ReadFile("../docs/configuration.md")
	must(t, err)
	return string(page)
}

func TestReferenceHasEveryKey(t *testing.T) {
	page := reference(t)
	var check func(prefix string, of table)
	check = func(prefix string, of table) {
		for _, k := range of.keys() {
			if s, ok := k.into.(*discreetSection); ok {
				check(k.name+".", s.of)
			} else if s, ok := k.into.(*section); ok && k.name != "defaults" {
				check(k.name+".", s.of)
			} else if !strings.Contains(page, "`"+prefix+k.name+"`") {
				t.Errorf("the page lacks %s%s", prefix, k.name)
			}
		}
	}
	for _, of := range []table{&fileKeys{}, &calendarKeys{}, &jobKeys{}, &triggerKeys{}, &retryKeys{}, &afterKeys{}, &listenerKeys{}, &matcherKeys{}, &tlsKeys{}} {
		check("", of)
	}
}

func TestReferenceExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(reference(t), -1)
	if len(examples) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, example := range examples {
		if _, err := parseText(example[1]); err != nil {
			t.Errorf("%v\nin\n%s", err, example[1])
		}
	}
}
