package importer

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
)

// The expected values are what Debian's cron 3.0pl1-162 gave its shell.
func TestEscapesMatchDebianCron(t *testing.T) {
	for _, c := range []struct{ line, command, stdin string }{
		{`a 1\\2 \\\\ \x \\\% \% end\\`, `a 1\2 \\ \x \% % end\`, ""},
		{`b \\%in \\ \% \x \\%two\\\%three`, `b \`, `in \\ % \x \%two\\%three` + "\n"},
		{`c%`, "c", ""},
		{`d%x%%`, "d", "x\n\n"},
		{`e end\`, `e end\`, ""},
		{`f%in\`, "f", "in\\\n"},
	} {
		cfg, _ := load(t, Crontab, "@daily "+c.line)
		if got := execData(t, cfg.Jobs[0]); got.Command.Text != c.command || got.Stdin != c.stdin {
			t.Errorf("%s became %q with the input %q", c.line, got.Command.Text, got.Stdin)
		}
	}
	cfg, _ := load(t, Supercronic, `@daily a \\ \%`)
	if got := execData(t, cfg.Jobs[0]).Command.Text; got != `a \\ \%` {
		t.Errorf("supercronic has no escapes, but the command is %q", got)
	}
}

func TestFlagsBeforeACommand(t *testing.T) {
	for flags, want := range map[string]config.Overlap{
		"-n": config.OverlapAllow, "-q": config.OverlapAllow, "-n\t-q": config.OverlapAllow,
		"-s": config.OverlapSkip, "-nsq": config.OverlapSkip, "-q -s -n": config.OverlapSkip,
	} {
		for format, start := range map[Format]string{Crontab: "0 3 * * * ", SystemCrontab: "@daily root "} {
			cfg, _ := load(t, format, start+flags+" work -s")
			if got := execData(t, cfg.Jobs[0]).Command.Text; got != "work -s" || cfg.Jobs[0].Overlap != want {
				t.Errorf("%s%s gives %q with overlap %s", start, flags, got, cfg.Jobs[0].Overlap)
			}
		}
	}
}

func TestCrontabDifferencesAreNoted(t *testing.T) {
	for source, want := range map[string]string{
		`@daily grep 'a\\.b'`:      `each \\ in this command is now \`,
		"@daily -qn work":          "-n, which mails",
		"@daily -nq work":          "-q, which keeps",
		"@daily -s work":           "-s, which allows",
		"@daily printf 100%":       "cron ends a command at its first %",
		"@hourly FREQ=2h work":     `"FREQ=2h" only sets a variable`,
		"@reboot work":             "this runs each time the scheduler starts",
		"0 3 * * 5#3 work":         "5#3 selects one week",
		"0 3 * * fri-sun work":     "the range fri-sun wraps",
		"0 3 * NOV-FEB * work":     "the range NOV-FEB wraps",
		"0 3 L * * work":           "L is not standard",
		"0 3 15W * * work":         "15W is not standard",
		"H 3 * * * work":           "H is not standard",
		"5/15 3 * * * work":        "5/15 is not standard",
		"CRON_TZ=Asia/Tokyo":       "CRON_TZ is now timezone",
		"RANDOM_DELAY=5":           "RANDOM_DELAY is now jitter",
		"CRON_WITHIN=60":           "CRON_WITHIN is passed to the commands",
		"LOGNAME=other":            "LOGNAME is left out",
		`A="b" # The usual value.`: "the value of A does not end",
	} {
		warned(t, Crontab, source, "in:1: "+want)
	}
	warned(t, Supercronic, "0 22-4 * * * work", "in:1: the range 22-4 wraps")
	notWarned(t, Crontab, "0,5-30/5 */2 1-15 jul wed,thu work", "not standard")
	notWarned(t, Crontab, "0 3 * jan-jul sun-fri work", "wraps")
	notWarned(t, Crontab, `@daily cat \. \%%in \\`, `each \\`)
}

func TestCommandsThatResembleAField(t *testing.T) {
	for _, command := range []string{"7z a backup.7z", "2to3 .", "monit summary", "sun.sh", "sat-sync now"} {
		for _, format := range []Format{Crontab, Supercronic} {
			if cfg, _ := load(t, format, "0 3 * * * "+command); execData(t, cfg.Jobs[0]).Command.Text != command {
				t.Errorf("%s: %q became %q", format, command, execData(t, cfg.Jobs[0]).Command.Text)
			}
		}
	}
}

func TestCommentsKeepZeroWidthJoiners(t *testing.T) {
	const comment = "# \U0001F469\u200d\U0001F4BB \u0645\u06cc\u200c\u0634\u0648\u062f\n"
	if _, result := load(t, Crontab, comment+"@daily work"); !strings.Contains(string(result.YAML), comment) {
		t.Errorf("the comment is changed in\n%s", result.YAML)
	}
}
