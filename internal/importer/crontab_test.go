package importer

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCommandsRunAsUnderCron(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		format      Format
		lines, want string
	}{
		{Crontab, "@daily false; echo on", "on\n"},
		{Crontab, "@daily false | cat", ""},
		{Crontab, "@daily pwd", home + "\n"},
		{Crontab, `@daily echo 50\% '#' ok # gone`, "50% # ok\n"},
		{Crontab, `@daily cat%one%two \% \n`, "one\ntwo % \\n\n"},
		{Crontab, `@daily cat; : \\%in`, "in\n"},
		{Crontab, `@daily echo '${env:HOME} $${file:/x} ${run:'`, "${env:HOME} $${file:/x} ${run:\n"},
		{Crontab, "@daily cat%${env:HOME}", "${env:HOME}\n"},
		{Crontab, "A = ' x: ${file:/x} $HOME '\nB=010\n@daily echo \"[$A]\" $B\nB=later", "[ x: ${file:/x} $HOME ] 010\n"},
		{Crontab, "SHELL=/bin/echo\n@daily work", "-c work\n"},
		{Supercronic, "B=first\n@daily echo 50% $B\nB=\"last\"", "50% last\n"},
	} {
		cfg, _ := load(t, c.format, "HOME="+home+"\n"+c.lines)
		if got, err := execute(t, cfg.Jobs[0]); got != c.want || err != nil {
			t.Errorf("%s printed %q (%v), want %q", c.lines, got, err, c.want)
		}
	}
}

func TestMalformedCrontabs(t *testing.T) {
	for _, c := range []struct {
		format     Format
		line, want string
	}{
		{Crontab, "*/@STEP@ * * * * work", `"*/@STEP@" is not a valid minute`},
		{Crontab, "60 * * * * work", "minute 60 is out of range"},
		{Crontab, "no crontab for root", "this line is not a job"},
		{Crontab, "* * * * *", "this line has no command"},
		{Crontab, "0 0 3 * * * work", "the schedule has more than five fields"},
		{Crontab, "@often work", `"@often" is not a known schedule`},
		{Crontab, "@daily caf\xe9", "this line is not UTF-8"},
		{Crontab, "CRON_TZ=Europe/Berlim", "there is no time zone"},
		{Crontab, "RANDOM_DELAY=soon", "RANDOM_DELAY is"},
		{Crontab, "@daily cat%" + strings.Repeat("x", 2<<20), "the converted file would be invalid"},
		{SystemCrontab, "@daily /bin/work now", `"/bin/work" is not a valid user name`},
		{SystemCrontab, "@daily work", "this line has no command after its user"},
		{Supercronic, "@reboot work", "supercronic has no @reboot"},
		{Crontab, "\x1b[32m0 3 * * * work", "this line has a terminal's colour codes"},
		{Crontab, "0\u00a00 3 * * * work", "this schedule has a non-breaking space"},
		{Supercronic, "0 3 * * *\u00a0work now", "this schedule has a non-breaking space"},
		{Crontab, "@daily -x work", `"-x" is not one of cron's flags`},
		{Crontab, "@daily -n -s", "this line has no command"},
		{SystemCrontab, "@daily rsync -av a b", `"-av" is not one of cron's flags; remove it: the flags before a command are -n, -q and -s; or use import crontab`},
		{Crontab, "0 0 3 * * MON-FRI work", "the schedule has more than five fields"},
		{Crontab, "0 3 * * * 2030 work", "the schedule has more than five fields"},
		{SystemCrontab, "0 0 3 * * 1 root work", "the schedule has more than five fields"},
		{Supercronic, "0 3 * * * 1969 work", "year 1969 is out of range"},
		{Supercronic, "0 25 * * * work", "hour 25 is out of range"},
	} {
		refused(t, c.format, "# caf\xe9\n"+c.line, "in:2: "+c.want)
	}
}

func TestCrontabLimits(t *testing.T) {
	refused(t, Crontab, strings.Repeat("#", MaxSize+1), "in: the file exceeds the limit of 16 MiB")
	refused(t, Crontab, "A="+strings.Repeat("x", 1<<20)+strings.Repeat("\n@daily work", 100), "in:65: the converted file would exceed")
}

func TestNames(t *testing.T) {
	var commands, want []string
	for _, c := range [][2]string{
		{"cd /srv && nice -n 5 python3 bin/report.py --all > /tmp/log 2>&1", "report"},
		{"test -x /bin/other || ( flock /run/a.lock ./sync.sh up )", "sync-up"},
		{"A=1 $TOOLS/sync down", "sync-down"},
		{"curl -s https://example.com/hook/token", "curl"},
		{"curl -s https://example.com/hook/other", "curl-2"},
		{"curl-2", "curl-2-2"},
		{"$RUN", "job"},
		{`echo "a; b | c" && publish`, "publish"},
		{"if test -d $(dirname $(which x)); then rotate; fi", "rotate"},
		{"bash -lc 'cd /srv && bin/index'", "index"},
		{"> out.log collect", "collect"},
		{"broken $(date +", "job-2"},
	} {
		commands, want = append(commands, c[0]), append(want, c[1])
	}
	if got := nameCommands(commands); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// FuzzCrontab checks that any file is refused as malformed, or gives a valid
// config; and that a command, a variable and a comment stay the text that they were.
func FuzzCrontab(f *testing.F) {
	for _, seed := range []string{
		"0 3 * * 7 root work%in\n", "-1~5 */90 * * * -n a", "1 2 3 */2 * 5L 2030 a", "A = 'b'\n@reboot x", "RANDOM_DELAY=5\n* * 31 2 * a",
		"null", "a: b #c", "“a”", "$${env:A}", "a\u2028jobs: []", "\\ ", "! a", "\x1b[1m", "\u00a0a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []Format{Crontab, SystemCrontab, Supercronic} {
			if _, err := convert(format, text); err != nil && strings.Contains(err.Error(), "the converted file would be invalid") && !isReferenceInName(err) {
				t.Fatalf("%s: %v", format, err)
			}
		}
		text = strings.TrimSpace(strings.ToValidUTF8(text, ""))
		if text == "" || strings.ContainsAny(text, "\r\n\x00") || len(text) > 1000 ||
			text[0] == '=' { // That would make @daily a variable.
			return
		}
		cfg, _ := load(t, Supercronic, fmt.Sprintf("#%s\nA='%[1]s'\n@daily %[1]s", text))
		if got := execData(t, cfg.Jobs[0]); len(cfg.Jobs) != 1 || got.Command.Text != text || got.Env["A"] != text {
			t.Fatalf("%q became %+v", text, got)
		}
	})
}

// isReferenceInName reports whether a variable's name is what was refused. Names cannot be escaped.
func isReferenceInName(err error) bool {
	return strings.Contains(err.Error(), "a key cannot contain a reference")
}
