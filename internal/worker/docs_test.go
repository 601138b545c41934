package worker

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestThePagesExamplesLoadAndEveryEventIsListed(t *testing.T) {
	r, pages := newFixture(t), ""
	for _, name := range []string{"jobs.md", "listeners.md"} {
		page, err := os.ReadFile("../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		pages += string(page)
	}
	for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(pages, -1) {
		r.load(t, example[1])
	}
	for _, name := range r.load(t, `{jobs: [], listeners: [{name: l, events: ["*"], command: x}]}`).Job.Listener.Events {
		if !strings.Contains(pages, "`"+name+"`") {
			t.Errorf("the pages lack %s", name)
		}
	}
}
