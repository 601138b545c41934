package server

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEnumsHaveTheConstantsOfTheirTypes(t *testing.T) {
	for goType, listed := range enumsByType {
		_, dir, _ := strings.Cut(goType.PkgPath(), "sidereal/")
		paths, _ := filepath.Glob("../../" + dir + "/*.go")
		constant := regexp.MustCompile(`(?m)^\t\w+ +` + goType.Name() + ` = "(.*?)"`)
		var want []string
		for _, path := range paths {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range constant.FindAllSubmatch(source, -1) {
				want = append(want, string(match[1]))
			}
		}
		got := slices.Sorted(strings.FieldsSeq(listed))
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("enumsByType gives %s the values\n%q\nand its constants are\n%q", goType, got, want)
		}
	}
}
