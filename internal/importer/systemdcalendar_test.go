package importer

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// eventGenerator makes values of OnCalendar that systemd accepts.
type eventGenerator struct{ *rand.Rand }

func (g eventGenerator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g eventGenerator) values(low, high int) string {
	var items []string
	for range 1 + g.IntN(2) {
		from := low + g.IntN(high-low)
		to := from + 1 + g.IntN(high-from)
		step := 1 + g.IntN(to-from)
		items = append(items, g.pick(fmt.Sprint(to), fmt.Sprintf("%02d", from), fmt.Sprintf("%d..%d", from, to), fmt.Sprintf("%d..%d/%d", from, to, step)))
	}
	return g.pick("*", strings.Join(items, ","), strings.Join(items, ","))
}

func (g eventGenerator) event() string {
	weekdays := g.pick("", "", "", "Mon", "sunday", "Tue,THU", "Mon..Fri", "Wed-Sat,Mon", "Sat..Sun,")
	// Two faults of systemd 252 are avoided. It refuses some lists with more than 25 days from the
	// end. With a repetition that steps past the 31st, such as 2/9, it skips the first days of January.
	day := g.pick("-"+g.values(1, 31), "-"+g.values(1, 31), "~"+g.values(1, 25), "-1..7", "-22..28", "~7/1", "~9/4", "-7/8")
	date := g.pick("", g.pick("", "*-", "*-", g.values(27, 31)+"-", "2028/2-")+g.pick("*", "2/5", g.values(1, 12))+day)
	clock := g.pick("", "3:07", g.values(0, 23)+":"+g.pick("0", "5/20", g.values(0, 59))+g.pick("", "", ":7/25", ":"+g.values(0, 59)))
	zone := g.pick("", "", "UTC") // For any other zone, systemd starts a process for each time, which is slow.
	return strings.Join(strings.Fields(cmp.Or(strings.TrimSpace(weekdays+" "+date+" "+clock), "daily")+" "+zone), " ")
}

// systemdCalendar runs systemd-analyze calendar in UTC. It skips the test if the program is missing, unless CI is true.
func systemdCalendar(t *testing.T, args ...string) (string, error) {
	t.Helper()
	if _, err := exec.LookPath("systemd-analyze"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("systemd-analyze is not installed")
	} else if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "systemd-analyze", append([]string{"calendar"}, args...)...)
	cmd.Env = []string{"TZ=UTC", "LC_ALL=C"}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(out), nil
}

func TestCalendarsMatchSystemd(t *testing.T) {
	t.Parallel()
	const generated, iterations = 300, 12
	events := []string{
		"minutely", "hourly", "Daily", "weekly Pacific/Honolulu", "monthly utc", "quarterly", "semiannually", "annually",
		"@1893456789", "*-02-29", "*-02-30", "*-02~03", "Tue,Thu 2028,2029-08~11,13", "Fri *-*-13 1:00 Asia/Kolkata", "Mon 2027-03-02", "Mon *-05~07/1", "2003-03-05 05:40", "*:2/3", "*:*:*",
	}
	g := eventGenerator{rand.New(rand.NewPCG(1, 1))}
	for range generated {
		events = append(events, g.event())
	}
	options := []string{fmt.Sprint("--iterations=", iterations), fmt.Sprint("--base-time=@", loadTime().Unix())}
	out, err := systemdCalendar(t, append(options, events...)...)
	reports := strings.Split(out, "Normalized form:")[1:]
	if err != nil || len(reports) != len(events) {
		t.Fatalf("%v\n%s", err, out)
	}
	elapse := regexp.MustCompile(`(?m)^ *(?:Next elapse|Iter\S* #\d+): \w+ (\S+ \S+) UTC`)
	for i, event := range events {
		var want, got []string
		for _, found := range elapse.FindAllStringSubmatch(reports[i], -1) {
			want = append(want, found[1])
		}
		cfg, result := load(t, Systemd, timerWith("OnCalendar="+event))
		for _, trigger := range cfg.Jobs[0].Triggers {
			times := trigger.Schedule.Bind(loadTime())
			at, ok := times.Next(loadTime())
			for n := 0; ok && n < iterations; n++ {
				got = append(got, at.UTC().Format(time.DateTime))
				at, ok = times.Next(at)
			}
		}
		slices.Sort(got)
		if got := got[:min(iterations, len(got))]; !slices.Equal(got, want) {
			t.Errorf("%s fires at\n%v, but in systemd at\n%v\n%s", event, got, want, result.YAML)
		}
	}
}

func TestInvalidCalendarsAreRefusedAsInSystemd(t *testing.T) {
	t.Parallel()
	for _, event := range []string{"*/5:00", "24:00", "Sun..Mon", "Mo", "12", "*-13-01", "*-*~29", "5..1:00", "0/0:00", "daily Mars/Base", "1969-01-01", "Mon daily"} {
		if out, err := systemdCalendar(t, event); err == nil {
			t.Errorf("systemd accepts %s:\n%s", event, out)
		}
		refused(t, Systemd, timerWith("OnCalendar="+event), "in:3: OnCalendar is not valid")
	}
}
