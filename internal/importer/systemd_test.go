package importer

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
)

// userTimer returns the output of systemctl cat for a timer of a user. Its settings start at line 3.
func userTimer(timer, service string) string {
	return "# /etc/systemd/user/a.timer\n[Timer]\n" + timer + "\n\n# /etc/systemd/user/a.service\n[Service]\n" + service + "\n"
}

func timerWith(settings string) string { return userTimer(settings, "ExecStart=work") }

// serviceWith returns a daily timer whose service's settings start at line 8.
func serviceWith(settings string) string {
	return userTimer("OnCalendar=daily", "Type=oneshot\n"+settings)
}

func TestCommandsRunAsUnderSystemd(t *testing.T) {
	const show = "printf [%%s] "
	for _, c := range []struct {
		service, want string
		fails         bool
	}{
		{service: "ExecStart=" + show + `/ >/dev/null & \; * "a b" x='c d' a$B`, want: "[/][>/dev/null][&][;][*][a b][x=c d][a$B]"},
		{service: "ExecStart=" + show + `'\t\x41\101\u00e9\s\'' \d "" ";"`, want: "[\tAAé '][\\d][][;]"},
		{service: "ExecStart=" + show + "a\\\n; comment\nb", want: "[a][b]"},
		{service: "Environment=A=* \"B=b  c\"\nExecStart=" + show + "$A $B ${B} x${B}y $UNSET ${UNSET} $$A", want: "[*][b][c][b  c][xb  cy][][$A]"},
		{service: "Environment=\"A='a b' c\"\nExecStart=" + show + "$A ${A}", want: "[a b][c]['a b' c]"},
		{service: "Environment=A=1\nEnvironment=\nEnvironment=B=2 B=3\nExecStart=" + show + "${A}${B}", want: "[3]"},
		{service: "ExecStart=:" + show + "$A ${env:A} $$", want: "[$A][${env:A}][$$]"},
		{service: "ExecStart=" + show + "%n %N %p %%i", want: "[a.service][a][a][%i]"},
		{service: "ExecStart=echo old\nExecStart=\nExecStart=echo 'a\\\\tb' ; echo c", want: "a\\tb\nc\n"},
		{service: "ExecStartPost=echo 3\nExecStart=echo 2\nExecStartPre=-false\nExecStartPre=echo 1", want: "1\n2\n3\n"},
		{service: "ExecStart=false\nExecStart=echo 1\nExecStop=echo 2\nExecStopPost=echo 3", want: "3\n", fails: true},
		{service: "ExecStart=true\nExecStopPost=false", fails: true},
		{service: "SuccessExitStatus=3 4\nExecStart=sh -c 'exit 4'\nExecStart=echo 1", want: "1\n"},
		{service: "SuccessExitStatus=3\nExecStart=sh -c 'exit 4'", fails: true},
		{service: "ExecCondition=false\nExecStart=echo 1"},
		{service: "ExecCondition=true\nExecStart=echo 1", want: "1\n"},
		{service: "ExecCondition=sh -c 'exit 255'\nExecStart=echo 1", fails: true},
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			cfg, result := load(t, Systemd, serviceWith(c.service+"\nWorkingDirectory=/"))
			if got, err := execute(t, cfg.Jobs[0]); got != c.want || (err != nil) != c.fails {
				t.Errorf("%s\nprinted %q (%v), want %q\n%s", c.service, got, err, c.want, result.YAML)
			}
		})
	}
}

func TestTimerTimes(t *testing.T) {
	for timer, want := range map[string]string{
		"OnBootSec=90\nOnUnitActiveSec=1h 30min": "27-03-01 09:01:30, 27-03-01 10:31:30",
		"OnActiveSec=0\nOnUnitActiveSec=1d":      "27-03-01 09:00:00, 27-03-02 09:00:00",
		"OnUnitActiveSec=1.5w":                   "27-03-11 21:00:00, 27-03-22 09:00:00",
		"OnUnitActiveSec=1M":                     "27-03-31 19:30:00, 27-05-01 06:00:00",
		"OnBootSec=1\nOnStartupSec=2":            "27-03-01 09:00:00",
		"OnCalendar=*:*:10.5/20":                 "27-03-01 09:00:10, 27-03-01 09:00:30",
		"OnCalendar=weekly\nOnCalendar=Mon 0:0":  "27-03-08 00:00:00, 27-03-15 00:00:00",
	} {
		cfg, result := load(t, Systemd, timerWith(timer))
		if triggers := cfg.Jobs[0].Triggers; len(triggers) != 1 || coming(triggers[0], 2) != want {
			t.Errorf("%s does not fire at %s:\n%s", timer, want, result.YAML)
		}
	}
}

func TestUnitSettings(t *testing.T) {
	system := strings.NewReplacer("/user/", "/system/").Replace
	for source, want := range map[string]string{
		system(serviceWith("ExecStart=a %h\nUser=www")):                                      "command: [a, /root]\n    user: www\n    dir: /\n",
		system(serviceWith("ExecStart=a\nGroup=mail")):                                       "user: root:mail",
		system(serviceWith("ExecStart=a\nDynamicUser=yes")):                                  "user: nobody",
		serviceWith("ExecStart=a\nTimeoutSec=1min"):                                          "timeout: 1m\n    kill_grace: 1m",
		serviceWith("ExecStart=a\nType=simple\nRuntimeMaxSec=5"):                             "timeout: 5s",
		serviceWith("ExecStart=a\nEnvironmentFile=-/etc/a"):                                  "env_file: [/etc/a]",
		serviceWith("ExecStart=a\nEnvironmentFile=-/home/nobody"):                            "is left out, because it does not exist",
		timerWith("OnCalendar=daily\nDeferReactivation=yes"):                                 "overlap: skip",
		timerWith("OnCalendar=6,18:00\nRandomizedDelaySec=12h"):                              "jitter: 11h59m59s",
		timerWith("OnCalendar=daily") + "\n# /b.timer\n[Timer]\nOnBootSec=0\nUnit=a.service": `triggers: [{cron: "0 0 * * *", misfire: skip}, {at: startup}]`,
	} {
		if _, result := load(t, Systemd, source); !strings.Contains(string(result.YAML), want) {
			t.Errorf("%s\nhas no %q:\n%s", source, want, result.YAML)
		}
	}
}

func TestUnitDifferencesAreNoted(t *testing.T) {
	for source, want := range map[string]string{
		serviceWith("ExecStart=a > b"):                      `in:8: systemd used no shell, so ">"`,
		serviceWith("ExecStart=a $HOME/b"):                  `in:8: the argument "$HOME/b" is left out`,
		serviceWith("ExecStart=a $MAINPID"):                 "in:8: only systemd sets MAINPID",
		serviceWith("ExecStart=@a b"):                       "in:8: the prefix @",
		serviceWith("Type=forking\nExecStart=a"):            "in:8: with Type=forking",
		serviceWith("RemainAfterExit=yes\nExecStart=a"):     "in:8: RemainAfterExit is left out",
		serviceWith("RuntimeMaxSec=1\nExecStart=a"):         "in:8: RuntimeMaxSec is left out",
		serviceWith("Environment=A=b c\nExecStart=a"):       "in:8: a word of Environment is left out",
		serviceWith("EnvironmentFile=/a/*\nExecStart=a"):    "in:8: /a/* is left out",
		timerWith("OnCalendar=Fri *-13\nPersistent=yes"):    "in:3: a missed time runs on the next of these weekdays",
		timerWith("OnClockChange=yes"):                      "in:3: OnClockChange is left out",
		timerWith("OnUnitActiveSec=1h\nOnCalendar=daily"):   "in:3: this interval counts only from its own runs",
		timerWith("persistent=true\nOnCalendar=daily"):      "in:3: persistent is left out",
		timerWith("Unit=backup.target\nOnCalendar=*-02-30"): "in:3: the job fails until you set command",
	} {
		warned(t, Systemd, source, want)
	}
}

func TestMalformedUnits(t *testing.T) {
	for source, want := range map[string]string{
		"[Timer]\nOnCalendar=daily":               "in:1: this is neither a unit file nor the output of systemctl cat",
		"# /a.timer\nOnCalendar=daily":            "in:2: this setting is not in a section",
		timerWith("OnCalendar daily"):             "in:3: this line is not a setting",
		timerWith("OnCalendar=0 3 * * *"):         "in:3: OnCalendar is not valid",
		timerWith("OnCalendar=daily # Midnight."): "in:3: OnCalendar is not valid",
		timerWith("OnBootSec=soon"):               `in:3: OnBootSec is "soon"`,
		timerWith("OnBootSec=999999y"):            `in:3: OnBootSec is "999999y"`,
		timerWith("Persistent=yes"):               "in:1: a.timer has no schedule",
		timerWith("Unit=backup\nOnBootSec=1"):     `in:3: Unit is "backup"`,
		serviceWith(""):                           "in:5: a.service has no ExecStart",
		serviceWith("ExecStart=a 'b"):             "in:8: ExecStart has a quote that is not closed",
		serviceWith(`ExecStart=a \xff`):           "in:8: ExecStart has an escape that is not UTF-8 text",
		serviceWith("ExecStart=a ; b\nType=exec"): "in:8: only a service with Type=oneshot",
	} {
		refused(t, Systemd, source, want)
	}
	refused(t, Crontab, timerWith("OnCalendar=daily"), "in: this file is not in the crontab format; use import systemd")
}

func TestEachFileHasItsOwnLines(t *testing.T) {
	result, err := Import(Systemd, []File{
		{Name: "a.service", Content: []byte("[Service]\nExecStart=a\nNice=1")},
		{Name: "a.timer", Content: []byte("[Timer]\nWakeSystem=yes\nOnCalendar=daily\n")},
		{Name: "a.service.d/b.conf", Content: []byte("\n\n[Service]\nCPUQuota=5%\n")},
	}, options())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"a.service:3: Nice", "a.timer:2: WakeSystem", "a.service.d/b.conf:4: CPUQuota"} {
		if !strings.Contains(result.Warnings.Error(), want) {
			t.Errorf("no warning %q:\n%v", want, result.Warnings)
		}
	}
}

func TestRelatedUnitFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, file := range []string{"lib/a@.timer", "lib/a@.service", "lib/a@.service.d/1.conf", "lib/b.service", "etc/a@x.timer.d/2.conf", "etc/timers.target.wants/c"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	const link = "etc/timers.target.wants/a@x.timer"
	if err := os.Symlink("../../lib/a@.timer", link); err != nil {
		t.Fatal(err)
	}
	want := []string{link, "lib/a@.service", "etc/a@x.timer.d/2.conf", "lib/a@.service.d/1.conf"}
	if got := RelatedUnitFiles([]string{link}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// FuzzSystemd requires every input to be either converted or rejected with its problems.
func FuzzSystemd(f *testing.F) {
	f.Add(userTimer("OnCalendar=Mon..Fri 27-1,3/2~7/1 1:2:3.5 UTC\nOnBootSec=1m\nOnUnitActiveSec=2h\nRandomizedDelaySec=1", "Environment=A=b\nExecStart=-a $A ${A} %i \\x41 'b c'"))
	f.Fuzz(func(t *testing.T, source string) {
		_, err := convert(Systemd, source)
		if _, ok := errors.AsType[config.Problems](err); err != nil && !ok {
			t.Fatal(err)
		}
	})
}
