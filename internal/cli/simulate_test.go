package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
)

// BenchmarkSimulateYear plays a year of 1,000 hourly jobs, spread over the hour.
func BenchmarkSimulateYear(b *testing.B) {
	const jobs, hours = 1000, 365 * 24
	var content strings.Builder
	content.WriteString("scheduler: {timezone: Europe/Berlin}\njobs:\n")
	for i := range jobs {
		fmt.Fprintf(&content, "  - {name: job%d, command: \"true\", cron: \"%d * * * *\"}\n", i, i%60)
	}
	path := writeConfig(b, content.String())
	for _, form := range []string{"text", "json"} {
		b.Run(form, func(b *testing.B) {
			args := []string{"simulate", "-f", path, "--from", "2027-01-01", "--until", "2027-12-31 23:59:59", fmt.Sprint("--json=", form == "json")}
			for b.Loop() {
				var stderr bytes.Buffer
				if execute(args, io.Discard, &stderr) != exitOK {
					b.Fatal(&stderr)
				}
			}
			b.ReportMetric(float64(b.N)*jobs*hours/b.Elapsed().Seconds(), "runs/s")
		})
	}
}
