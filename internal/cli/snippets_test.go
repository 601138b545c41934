package cli

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
)

const top = "../.."

func pages() []string {
	return append(sure(filepath.Glob(top+"/*.md")), sure(filepath.Glob(top+"/docs/*.md"))...)
}

// written returns each jobs file that the project shows its users, by where it is.
func written(t *testing.T) map[string]string {
	_, body, _ := strings.Cut(starter, "\n\n")
	found := map[string]string{
		"the starter":             starter,
		"the starter uncommented": regexp.MustCompile(`(?m)^( *)# (  |- |listeners:)`).ReplaceAllString(body, "$1$2"),
	}
	block := regexp.MustCompile("(?s)```ya?ml\n(.*?)```")
	foreign := regexp.MustCompile(`(?m)^(apiVersion|services|scrape_configs):`) // Kubernetes', Compose's and Prometheus's.
	for _, page := range pages() {
		text := readFile(t, page)
		for _, at := range block.FindAllStringSubmatchIndex(text, -1) {
			if snippet := text[at[2]:at[3]]; !foreign.MatchString(snippet) {
				if strings.HasPrefix(snippet, "listeners:") {
					snippet = "jobs: []\n" + snippet // It is a section to append to a file.
				}
				found[fmt.Sprintf("%s:%d", page, strings.Count(text[:at[0]], "\n")+1)] = snippet
			}
		}
	}
	err := filepath.WalkDir(top+"/examples", func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "jobs.yaml" {
			found[path] = readFile(t, path)
		} else if filepath.Ext(path) == ".yaml" {
			for objects := yaml.NewDecoder(strings.NewReader(readFile(t, path))); ; {
				var configMap struct{ Data map[string]string }
				if objects.Decode(&configMap) != nil {
					break
				} else if jobs, ok := configMap.Data["jobs.yaml"]; ok {
					found[path] = jobs
				}
			}
		}
		return err
	})
	if err != nil || len(found) < 20 {
		t.Fatal("found only", len(found), err)
	}
	return found
}

func TestEverySnippetAndExampleIsValid(t *testing.T) {
	path := writeConfig(t, "jobs: []")
	plugins := filepath.Join(filepath.Dir(path), "plugins")
	for _, name := range []string{"remind", "exceptions"} {
		if out, err := exec.Command("go", "build", "-o", plugins+"/sidereal-plugin-"+name, top+"/examples/"+name).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	printed := succeed(t, "schema", "-f", path)
	if !strings.Contains(printed, `"plans"`) || !strings.Contains(printed, `"exceptions/repair"`) {
		t.Error("the schema lacks the installed plugin's data")
	}
	schema := compileForEditor(t, []byte(printed))
	for where, text := range written(t) {
		if err := validate(schema, text); err != nil {
			t.Errorf("%s: the schema refuses it: %v", where, err)
		}
		if strings.Contains(where, "examples/python") {
			continue // Its plugin needs Python's packages.
		}
		if strings.Contains(text, "plugin: greet") {
			continue // The reader of the guide builds this plugin, and so does TestGuide in internal/e2e.
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var out bytes.Buffer
		if execute([]string{"check", "-f", path}, &out, &out) != exitOK {
			t.Errorf("%s: %s", where, &out)
		}
	}
}
