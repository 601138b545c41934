package metrics

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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

// dashboardQueries returns the queries of the panels, with every instance and job selected.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read(t, examples+"grafana.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels:", err)
	}
	variables := strings.NewReplacer("$__rate_interval", "5m", "$instance", ".*", "$job_name", ".*")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}

func writeTemp(t *testing.T, content string) (path string) {
	path = filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPromtoolAcceptsTheDashboardsQueries(t *testing.T) {
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, query := range dashboardQueries(t) {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, query)
	}
	promtool(t, "", "check", "rules", writeTemp(t, rules))
}

// Every node of a cluster reports the gauges of the whole cluster.
func TestTheDashboardCountsAClustersGaugesOnce(t *testing.T) {
	var series, checks strings.Builder
	for gauge, want := range map[string]int{
		"job_failing": 2, "job_overdue": 2, "job_running": 2, "job_queued": 2, "standby": 1, "pool_running": 1, "pool_waiting": 1,
		"pool_size": 3, // Each node has that many slots.
	} {
		name := "sidereal_" + gauge
		labelSets := []string{""}
		result := "{}"
		switch {
		case strings.HasPrefix(gauge, "job_"):
			labelSets = []string{`job_name="a"`, `job_name="b"`}
		case strings.HasPrefix(gauge, "pool_"):
			labelSets = []string{`pool="default"`}
			result = `{pool="default"}`
		}
		for node := range 3 {
			for _, labels := range labelSets {
				fmt.Fprintf(&series, "  - {series: '%s{job=\"sidereal\", instance=\"%d\", pod=\"%[2]d\", %s}', values: '1'}\n", name, node, labels)
			}
		}
		queries := dashboardQueries(t)
		query := queries[slices.IndexFunc(queries, func(query string) bool { return strings.Contains(query, name+"{") })]
		fmt.Fprintf(&checks, "  - {expr: %q, eval_time: 0m, exp_samples: [{labels: '%s', value: %d}]}\n", query, result, want)
	}
	promtool(t, "", "test", "rules", writeTemp(t, "tests:\n- interval: 1m\n  input_series:\n"+series.String()+"  promql_expr_test:\n"+checks.String()))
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
