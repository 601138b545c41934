package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOnlyDeclarationsAreAllowedInHeaders(t *testing.T) {
	// The value is the column of the statement that is reported, or empty if none is.
	tests := map[string]string{
		"if n > 0 {}":                      "",
		"if n := f(); n > 0 {}":            "",
		"switch n := f(); n {}":            "",
		"switch v := x.(type) {}":          "",
		"for n = 0; n < 3; n++ {}":         "",
		"if n = f(); n > 0 {}":             "4",
		"if n += 2; n > 0 {}":              "4",
		"if n++; n > 0 {}":                 "4",
		"if c <- 1; n > 0 {}":              "4",
		"if ok {} else if n = 1; n > 0 {}": "18",
		"switch delete(m, k); {}":          "8",
		"switch x = f(); x.(type) {}":      "8",
	}
	path := filepath.Join(t.TempDir(), "example.go")
	for statement, column := range tests {
		source := "package example\nfunc example() {\n" + statement + "\n}\n"
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		var want []string
		if column != "" {
			want = []string{path + ":3:" + column + ": move this statement out of the if or switch header"}
		}
		got, err := check(path)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; want %q", statement, got, err, want)
		}
	}
}
