package metrics

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	examples = "../../examples/monitoring/"
	manual   = "../../docs/monitoring.md"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs promtool, from Debian's prometheus")
	}
	cmd := exec.Command("promtool", args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s", cmd, err, out)
	}
}

func TestPromtoolAcceptsMetricsAndAlerts(t *testing.T) {
	promtool(t, scrape(t, busy()), "check", "metrics")
	promtool(t, "", "check", "rules", examples+"alerts.yaml")
	promtool(t, "", "test", "rules", examples+"alerts_test.yaml")
}

func TestPromtoolAcceptsTheDashboardsQueries(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read(t, examples+"grafana.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels:", err)
	}
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for k, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel%d_%d, expr: %q}\n", i, k, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "", "check", "rules", path)
}

func TestNamesAgree(t *testing.T) {
	page := scrape(t, busy())
	for _, path := range []string{examples + "alerts.yaml", examples + "grafana.json", manual} {
		for _, name := range regexp.MustCompile(`sidereal_\w+`).FindAllString(read(t, path), -1) {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `[ {]`).MatchString(page) {
				t.Errorf("%s names %s, which is no metric", path, name)
			}
		}
	}
	for _, c := range []struct{ pattern, from, path string }{
		{`# TYPE (sidereal_\w+)`, page, manual},
		{`alert: (\w+)`, read(t, examples+"alerts.yaml"), manual},
		{`alert: (\w+)`, read(t, examples+"alerts.yaml"), examples + "alerts_test.yaml"},
	} {
		for _, found := range regexp.MustCompile(c.pattern).FindAllStringSubmatch(c.from, -1) {
			if !strings.Contains(read(t, c.path), found[1]) {
				t.Errorf("%s lacks %s", c.path, found[1])
			}
		}
	}
}
