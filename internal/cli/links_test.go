package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// prose is a page without its code blocks.
func prose(t *testing.T, page string) string {
	return regexp.MustCompile("(?ms)^```.*?^```").ReplaceAllString(readFile(t, page), "")
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (names []string) {
	dropped := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`) // One with a colon leads off the repository.
	for _, page := range pages() {
		for _, found := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

func TestReadmeLinksToEveryPage(t *testing.T) {
	readme := readFile(t, top+"/README.md")
	for _, page := range sure(filepath.Glob(top + "/docs/*.md")) {
		if !strings.Contains(readme, "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README lacks %s", page)
		}
	}
}

func TestRecipesPageLinksToEveryExample(t *testing.T) {
	recipes := readFile(t, top+"/docs/recipes.md")
	for _, example := range sure(filepath.Glob(top + "/examples/*/jobs.yaml")) {
		link := "(../examples/" + filepath.Base(filepath.Dir(example)) + "/jobs.yaml)"
		if !strings.Contains(recipes, link) {
			t.Errorf("the recipes page lacks the link %s", link)
		}
	}
}
