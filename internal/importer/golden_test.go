package importer

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestFiles imports each archive's first file, which is named for its format, in
// each way that it may be saved. The last two are the output and the warnings.
func TestFiles(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("no test files")
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		opts, source, want := options(), archive.Files[0], archive.Files[len(archive.Files)-2:]
		if second := archive.Files[1]; second.Name == "properties" {
			opts.Properties = &File{Name: second.Name, Content: second.Data}
		} else if second.Name == ".env" {
			opts.DotEnv = &File{Name: second.Name, Content: second.Data}
		}
		for i, text := range savedAs(string(source.Data)) {
			result, err := Import(Format(source.Name), []File{{Name: "in", Content: []byte(text)}}, opts)
			if err != nil {
				t.Fatalf("%s, form %d: %v", path, i, err)
			}
			warnings := []byte(result.Warnings.Error() + "\n")
			if *update && i == 0 {
				want[0].Data, want[1].Data = result.YAML, warnings
				if err := os.WriteFile(path, txtar.Format(archive), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			if !slices.Equal(result.YAML, want[0].Data) || !slices.Equal(warnings, want[1].Data) {
				t.Errorf("%s, form %d, gave\n%s\n%s", path, i, result.YAML, warnings)
			}
		}
	}
}

// TestManual imports each example of a page, whose output is the next block.
func TestManual(t *testing.T) {
	example := regexp.MustCompile("(?s)```(crontab|xml|ini|systemd)\n(.*?)```.*?```yaml\n(.*?)```")
	for _, page := range []string{"coming-from-cron.md", "coming-from-quartz.md", "coming-from-ofelia.md", "coming-from-systemd.md"} {
		text, err := os.ReadFile("../../docs/" + page)
		found := example.FindStringSubmatch(string(text))
		if found == nil {
			t.Fatalf("%s has no example (%v)", page, err)
		}
		_, result := load(t, map[string]Format{"crontab": Crontab, "xml": Quartz, "ini": Ofelia, "systemd": Systemd}[found[1]], found[2])
		if string(result.YAML) != found[3] {
			t.Errorf("the example of %s gives\n%s", page, result.YAML)
		}
	}
}

func savedAs(text string) []string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text) // Any text encodes.
	return []string{text, strings.TrimSuffix(text, "\n"), "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), wide}
}
