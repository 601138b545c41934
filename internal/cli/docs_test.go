package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	commandsPage  = "../../docs/commands.md"
	schedulesPage = "../../docs/schedules.md"
	springPage    = "../../docs/coming-from-spring.md"
)

var (
	fenced    = regexp.MustCompile("(?s)```(\\w+)\n(?:# (\\S+\\.yaml)\n)?(.*?)```")
	shellWord = regexp.MustCompile(`'([^']*)'|(\S+)`)
)

// TestDocSessions saves each YAML block of a page, as jobs.yaml unless its first
// line names it, and types each console block.
func TestDocSessions(t *testing.T) {
	for _, page := range []string{commandsPage, schedulesPage} {
		blocks := fenced.FindAllStringSubmatch(readFile(t, page), -1)
		t.Run(page, func(t *testing.T) {
			t.Chdir(t.TempDir())
			typed := 0
			for _, block := range blocks {
				switch language, name, body := block[1], cmp.Or(block[2], "jobs.yaml"), block[3]; language {
				case "yaml":
					if err := os.WriteFile(name, []byte(body), 0o600); err != nil {
						t.Fatal(err)
					}
					succeed(t, "check", "-f", name)
				case "console":
					typed += typeSession(t, body)
				}
			}
			if typed == 0 {
				t.Error("the page has no session")
			}
		})
	}
}

func typeSession(t *testing.T, session string) int {
	steps := strings.Split(session, "$ sidereal ")[1:]
	for _, step := range steps {
		command, want, _ := strings.Cut(step, "\n")
		var args []string
		for _, word := range shellWord.FindAllStringSubmatch(command, -1) {
			args = append(args, word[1]+word[2])
		}
		var got bytes.Buffer
		execute(args, &got, &got)
		if got.String() != want {
			t.Errorf("sidereal %s prints\n%s", command, &got)
		}
	}
	return len(steps)
}

// eachRow gives test the cells of the table with those headings, without their backquotes.
func eachRow(t *testing.T, page, headings string, test func(cells []string)) {
	_, rest, found := strings.Cut(readFile(t, page), headings+"\n")
	if !found {
		t.Fatal("the page has no table", headings)
	}
	table, _, _ := strings.Cut(rest, "\n\n")
	for _, row := range strings.Split(table, "\n")[1:] {
		test(strings.Split(strings.ReplaceAll(strings.Trim(row, "| "), "`", ""), " | "))
	}
}

func TestDocCookbook(t *testing.T) {
	settings := fenced.FindAllStringSubmatch(readFile(t, schedulesPage), 2)[1][3]
	shown := regexp.MustCompile(`(?m)^  (\w+ \S+ \d\d:\d\d):00 `)
	eachRow(t, schedulesPage, "| To run | Trigger | First times |", func(cells []string) {
		path := writeConfig(t, strings.Replace(settings, "jobs: []", "jobs: [{name: job, command: x, triggers: ["+cells[1]+"]}]", 1))
		var times []string
		for _, found := range shown.FindAllStringSubmatch(succeed(t, "next", "-f", path, "--from", "2027-01-01", "-n", "2"), -1) {
			times = append(times, found[1])
		}
		if got := strings.Join(times, ", "); got != cells[2] {
			t.Errorf("%s gives %s", cells[1], got)
		}
	})
}

func TestDocCrons(t *testing.T) {
	eachRow(t, schedulesPage, "| Form | Example | In words |", func(cells []string) {
		words, _, _ := strings.Cut(succeed(t, "next", "--cron", cells[1]), "\n")
		if got := strings.TrimSuffix(words, " (local time)"); got != cells[2] {
			t.Errorf("%s gives %s", cells[1], got)
		}
	})
	eachRow(t, schedulesPage, "| Refused | Why |", func(cells []string) {
		var out bytes.Buffer
		if execute([]string{"next", "--cron", cells[0]}, &out, &out) != exitFailed {
			t.Errorf("%s gives %s", cells[0], &out)
		}
	})
}

func TestDocMisfires(t *testing.T) {
	type logged struct {
		Event       string
		ScheduledAt time.Time `json:"scheduled_at"`
		Count       int
	}
	keys := regexp.MustCompile("The examples are for `{(.*?)}`").FindStringSubmatch(readFile(t, schedulesPage))[1]
	eachRow(t, schedulesPage, "| `misfire` | What happens to the late times | Later runs | Missed |", func(cells []string) {
		path := writeConfig(t, fmt.Sprintf("jobs: [{name: job, command: x, timezone: UTC, misfire: %s, %s}]", cells[0], keys))
		log := succeed(t, "simulate", "-f", path, "--from", "2027-03-01T00:00:00Z", "--until", "+1d", "--outage", "+1h30m/+3h30m", "--json")
		var ran []string
		missed := 0
		for _, e := range decodeLines[logged](t, log) {
			if e.Event == "fire.missed" {
				missed += e.Count
			}
			if e.Event == "run.started" {
				ran = append(ran, e.ScheduledAt.Format("15:04"))
			}
		}
		if strings.Join(ran, ", ") != "01:00, "+cells[2] || fmt.Sprint(missed) != cells[3] {
			t.Errorf("%s runs %v and misses %d", cells[0], ran, missed)
		}
	})
}

func TestDocSpringSchedules(t *testing.T) {
	type logged struct {
		Event string
		Time  time.Time
	}
	calendar := regexp.MustCompile("the calendar `(.*?)`").FindStringSubmatch(readFile(t, springPage))[1]
	eachRow(t, springPage, "| `@Scheduled` | Trigger | Starts |", func(cells []string) {
		path := writeConfig(t, fmt.Sprintf("scheduler: {timezone: UTC}\ncalendars: {%s}\njobs: [{name: job, command: x, triggers: [%s]}]", calendar, cells[1]))
		log := succeed(t, "simulate", "-f", path, "--from", "2027-01-01T00:00:00Z", "--until", "+91d", "--takes", "job=10m", "--json")
		var starts []string
		for _, e := range decodeLines[logged](t, log) {
			if e.Event == "run.started" && len(starts) < 3 {
				starts = append(starts, e.Time.UTC().Format("Jan 2 15:04"))
			}
		}
		if got := strings.Join(starts, ", "); got != cells[2] {
			t.Errorf("%s starts at %s", cells[1], got)
		}
	})
}

func TestDocNamesEveryCommandAndFlag(t *testing.T) {
	page := readFile(t, commandsPage)
	for _, cmd := range newRoot(&console{}).Commands() {
		if !cmd.Hidden && !strings.Contains(page, "\n## "+cmd.Name()+"\n") {
			t.Errorf("the page lacks %s", cmd.Name())
		}
	}
	eachFlag(func(cmd *cobra.Command, f *pflag.Flag, _ string) {
		if !strings.Contains(page, "--"+f.Name) {
			t.Errorf("the page lacks %s --%s", cmd.Name(), f.Name)
		}
	})
}
