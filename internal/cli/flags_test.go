package cli

import (
	"bytes"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestTwoConfigsAreRefused(t *testing.T) {
	path := writeConfig(t, "jobs: [{name: a, command: x, every: 1h}]")
	succeed(t, "next", "-f", path, "--config", path)
	var stdout, stderr bytes.Buffer
	status := execute([]string{"check", "-f", "other.yaml", "-f", path}, &stdout, &stderr)
	if status != exitUsage || !strings.Contains(stderr.String(), `--config is given twice, as "other.yaml" and `) {
		t.Errorf("exits with %d: %s", status, &stderr)
	}
}

func TestOnlyAListFlagTakesTwoValues(t *testing.T) {
	eachFlag(func(cmd *cobra.Command, f *pflag.Flag, _ string) {
		values := []string{"0", "1"} // These are valid as text, numbers and booleans.
		single, _ := f.Value.(singleValue)
		if c, ok := single.Value.(choice); ok {
			values = c.options
		}
		for range 2 {
			if err := cmd.Flags().Set(f.Name, values[0]); err != nil {
				t.Errorf("%s --%s: %v", cmd.Name(), f.Name, err)
			}
		}
		_, isList := f.Value.(pflag.SliceValue)
		if err := cmd.Flags().Set(f.Name, values[1]); (err == nil) != isList {
			t.Errorf("%s --%s with a second value: %v", cmd.Name(), f.Name, err)
		}
	})
}
