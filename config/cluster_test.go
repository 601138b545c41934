package config

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const clustered = "scheduler: {name: c, node: %s}\nstore: {type: postgres, url: '${env:%s}'}\njobs: [{name: a, command: x, cron: '0 3 * * *'}]\n"

func loadNode(t *testing.T, zone, name, text string) (*Config, *Source) {
	t.Setenv("TZ", zone)
	path := filepath.Join(t.TempDir(), name)
	write(t, path, text)
	cfg, src, err := Load(path)
	must(t, err)
	return cfg, src
}

func TestAdopt(t *testing.T) {
	theirs, src := loadNode(t, "Asia/Tokyo", "jobs.yaml", fmt.Sprintf(clustered, "one", "DIRECT"))
	sent, err := json.Marshal(src)
	must(t, err)
	ours, _ := loadNode(t, "America/Lima", "jobs.yaml", fmt.Sprintf(clustered, "two", "POOLED"))
	src = nil
	must(t, json.Unmarshal(sent, &src))
	got, err := ours.Adopt(src, new(Loader))
	must(t, err)
	if got.Scheduler.Timezone.String() != "Asia/Tokyo" || got.Jobs[0].Digest != theirs.Jobs[0].Digest {
		t.Errorf("the jobs are read otherwise, in %s", got.Scheduler.Timezone)
	}
	if got.PluginDir != ours.PluginDir || got.Scheduler.Node != "two" || fmt.Sprint(got.Secrets) != "[${env:DIRECT} ${env:POOLED}]" {
		t.Errorf("this node's settings are lost: %+v", got)
	}
	must(t, got.NeedsRestart(ours).Err())
	if problems := theirs.NeedsRestart(ours); len(problems) != 2 {
		t.Errorf("want a restart for the node and the store, got %v", problems)
	}
}

func TestSourceDigest(t *testing.T) {
	_, one := loadNode(t, "Asia/Tokyo", "a.yaml", "jobs: []")
	_, same := loadNode(t, "UTC", "b.yaml", "jobs: []")
	if one.Digest() != same.Digest() {
		t.Error("the path, time or zone counts")
	}
	seen := map[string]bool{one.Digest(): true}
	for _, src := range []Source{
		{Files: []File{{Content: []byte("jobs: [] ")}}},
		{Files: []File{{Content: []byte("jobs:")}, {Content: []byte(" []")}}},
		{Files: one.Files, ICS: []File{{Content: []byte("a")}}},
		{Files: one.Files, ICS: []File{{Content: []byte("b")}}},
	} {
		if seen[src.Digest()] {
			t.Errorf("%+v has another's digest", src)
		}
		seen[src.Digest()] = true
	}
}

func TestClusterNeedsNamedZone(t *testing.T) {
	src := &Source{Zone: unnamedZone, Files: []File{{Name: "f", Content: fmt.Appendf(nil, clustered, "one", "URL")}}}
	if _, err := Parse(src); err == nil || !strings.Contains(err.Error(), "set scheduler.timezone") {
		t.Errorf("got %v", err)
	}
}

func TestStoreURLIsNeverQuoted(t *testing.T) {
	for _, form := range []string{
		"store: URL", "store: [URL]", "store: {URL}", "store: {type: URL}", "store: {type: postgres, url:URL}", "store:\n  url:URL",
		"store: {url: URL}", "store: {type: postgres, url: [URL]}", "store: {type: postgres, url: “URL”}", "store: {type: postgres, url: \"URL}",
		"store: {type: postgres, url: 'URL', url: 'URL'}", "store: {type: postgres, leader_lease: URL}", "store:\n  type: postgres\n  URL",
		"store:\n  type: postgres\n   url: URL", "store:\n  type: postgres\n  url: URL\n  url: URL: x", "store:\n  type: postgres\n  url: URL",
		"store: {type: postgres, url: URL}",
	} {
		for _, url := range []string{
			"postgres://u:hunter2@db/app", "postgres://u:a,hunter2,b@db/app", "postgres://u:%hunter2@db:x/app", "mysql://u:hunter2@db/app",
			"postgres://db/app?password=hunter2", "host=db password=hunter2", "postgres://u:hunter2 #x@db/app",
		} {
			text := "jobs: []\nscheduler: {name: c}\n" + strings.ReplaceAll(form, "URL", url)
			cfg, err := parseText(text)
			if err == nil {
				err = cfg.Warnings(time.Now()).Merge(cfg.NeedsRestart(mustParse(t, "jobs: []")))
			}
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s\ngives %v", text, err)
			}
		}
	}
}
