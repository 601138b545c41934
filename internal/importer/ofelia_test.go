package importer

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config"
)

// localJob returns an INI file with one job. The given lines start at line 2.
func localJob(lines string) string {
	for _, fallback := range []string{"schedule = @daily", "command = work"} {
		if key, _, _ := strings.Cut(fallback, " "); !strings.Contains(lines, key) {
			lines += "\n" + fallback
		}
	}
	return "[job-local \"a\"]\n" + lines + "\n"
}

// labelled returns a Compose file with a job-exec. The service's keys are on line 2, and the labels on line 3.
func labelled(ofelia, schedule, command string) string {
	return fmt.Sprintf("services:\n  ofelia: {%s}\n  web: {labels: {ofelia.enabled: true, ofelia.job-exec.a.schedule: %q, ofelia.job-exec.a.command: %q}}\n",
		ofelia, schedule, command)
}

func importOfelia(t *testing.T, version OfeliaVersion, source string) *Result {
	t.Helper()
	opts := options()
	opts.OfeliaVersion = version
	result, err := Import(Ofelia, []File{{Name: "in", Content: []byte(source)}}, opts)
	if err != nil {
		t.Fatalf("%v\nin\n%s", err, source)
	}
	return result
}

func TestFiveFieldsFollowOfeliasVersion(t *testing.T) {
	const nightly, hourly = "27-03-02 02:00:00, 27-03-03 02:00:00", "27-03-01 09:02:00, 27-03-01 10:02:00"
	for image, want := range map[string]string{
		"mcuadros/ofelia:0.3.21":                hourly,
		"docker.io/mcuadros/ofelia:v0.3.6":      hourly,
		"mcuadros/ofelia:0.4.0-beta.1":          nightly,
		"mcuadros/ofelia":                       nightly,
		"ghcr.io/netresearch/ofelia:0.3":        nightly,
		"registry.example.com:5000/ofelia:0.3":  nightly,
		"mcuadros/ofelia:0.3.1@sha256:1a2b3c4d": hourly,
	} {
		source := labelled(`image: "`+image+`"`, "0 2 * * *", "work")
		if cfg, _ := load(t, Ofelia, source); coming(cfg.Jobs[0].Triggers[0], 2) != want {
			t.Errorf("with %s it fires at %s, want %s", image, coming(cfg.Jobs[0].Triggers[0], 2), want)
		}
		if _, result := load(t, Ofelia, source); !strings.Contains(result.Warnings.Error(), `in:3: `) || !strings.Contains(result.Warnings.Error(), "seconds first") {
			t.Errorf("with %s, the other reading is not reported: %v", image, result.Warnings)
		}
	}
}

func TestOfeliaVersionsDiffer(t *testing.T) {
	const exec = "[job-exec \"a\"]\nschedule = @daily\ncontainer = web\ncommand = "
	for _, c := range []struct {
		version      OfeliaVersion
		source, want string
	}{
		{Ofelia04, exec + "work", "user: root"},
		{OfeliaNetresearch, exec + "work", "user: nobody\n    timeout: 24h"},
		{OfeliaNetresearch, exec + "work\n[global]\ndefault-user = app", "user: app"},
		{Ofelia03, exec + `sh -c "a b"`, "[sh, -c, a, b]"},
		{OfeliaNetresearch, exec + `sh -c "a b"`, "[sh, -c, a b]"},
		{"", exec + `sh -c "a b"`, "[sh, -c, a b]"},
		{"", exec + `sh -c \"a b\"`, "[sh, -c, a b]"},
		{"", exec + "\"\"\"sh -c 'a\nb'\"\"\"", "a\n        b"},
		{Ofelia04, exec + "work ${A}", `[work, "${A}"]`},
		{OfeliaNetresearch, exec + "work ${A:-b} $$", `[work, "${env:A:-b}", "$$"]`},
		{Ofelia03, localJob("schedule = 0 2 * * *"), `cron: "2 * * * *"`},
		{OfeliaNetresearch, "services: {o: {labels: [ofelia.enabled=true, ofelia.service=true, ofelia.job-local.a.schedule=@daily, ofelia.job-local.a.command=a]}}", "paused: true"},
	} {
		if result := importOfelia(t, c.version, c.source); !strings.Contains(string(result.YAML), c.want) {
			t.Errorf("version %q of\n%s\nhas no %s:\n%s", c.version, c.source, c.want, result.YAML)
		}
	}
}

func TestOfeliaCommandsHaveNoShell(t *testing.T) {
	for command, want := range map[string]string{
		`printf '[%s]' * $HOME a\ b 'c d'`: "[*][$HOME][a b][c d]",
		`printf '[%s]' --x='a b'`:          "[--x='a][b']",
		`printf '[%s]' a > out | b`:        "[a][> out | b]",
		`printf '[%s]' ${env:A} ${var:b}`:  "[${env:A}][${var:b}]",
	} {
		cfg, _ := load(t, Ofelia, localJob("command = "+command))
		if got, err := execute(t, cfg.Jobs[0]); err != nil || got != want {
			t.Errorf("%s printed %q (%v), want %q", command, got, err, want)
		}
	}
}

func TestComposeVariablesInACommand(t *testing.T) {
	for command, want := range map[string]string{
		"work $A ${B:?is needed}": `["work","<A>","<B>"]`,
		"work $$A $$$B":           `["work","$A","$<B>"]`,
		"work '${A:-a b}'":        `["work","a b"]`,
	} {
		cfg, _ := load(t, Ofelia, labelled("", "@daily", command))
		got := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(rendered(t, cfg.Jobs[0].Data)))
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", command, got, want)
		}
	}
}

func TestOfeliasZone(t *testing.T) {
	for service, want := range map[string]string{
		"":                                "timezone: UTC",
		"environment: {TZ: Asia/Tokyo}":   "timezone: Asia/Tokyo",
		`environment: ["TZ=${Z:-Japan}"]`: "timezone: Japan",
		"environment: [TZ=JST-9]":         "not an IANA time zone",
		"env_file: .env":                  "assumed to be UTC",
		`volumes: ["/etc/localtime:/etc/localtime:ro"]`: "Ofelia used the host's time zone",
	} {
		if result := importOfelia(t, "", labelled("image: mcuadros/ofelia, "+service, "@daily", "work")); !strings.Contains(string(result.YAML), want) {
			t.Errorf("%s gives no %q:\n%s", service, want, result.YAML)
		}
	}
}

func TestOfeliaDifferencesAreNoted(t *testing.T) {
	for source, want := range map[string]string{
		localJob("command = sh -c 'a; b'"):   "in:2: Ofelia read the rest of this line as a comment",
		localJob(`command = grep a\.b`):      "in:2: command is read as in netresearch's Ofelia; mcuadros's refuses it",
		localJob("schedule = 0 0 0 */2 * 1"): "in:2: this runs if the day or the weekday matches",
		localJob("environment = A"):          "in:2: an item of environment is left out",
		localJob("depends-on = b"):           "in:2: depends-on is left out",
		labelled("image: mcuadros/ofelia, command: daemon --config /a.ini", "@daily", "a"): "in:2: Ofelia also reads an INI file",
		labelled("deploy: {labels: [ofelia.enabled=true]}", "@daily", "a"):                 "in:2: this label is left out",
		labelled("labels: [ofelia.slack-webhook=x]", "@daily", "a"):                        "in:2: ofelia.slack-webhook is left out",
		labelled("", "@daily", "a ${B:--c -d}"):                                            "in:3: a variable in command has several arguments",
		labelled("", "@daily", "a ${B:+c}"):                                                "in:3: ${B:+c} has no equivalent",
		strings.Replace(labelled("", "@daily", "a"), "true", "yes", 1):                     "in:3: this job is paused",
	} {
		warned(t, Ofelia, source, want)
	}
	notWarned(t, Ofelia, localJob(`command = sh -c '$A && b > c'`), "no shell")
}

func TestSpellingsThatMeanTheSame(t *testing.T) {
	compose := labelled("", "@daily", "work")
	for _, c := range [][2]string{
		{compose, strings.Replace(compose, "true", "True", 1)},
		{localJob("dir = /a"), localJob("DIR\u00a0=\u00a0/a")},
		{localJob("dir = /a"), localJob(`dir: "/a"`)},
		{localJob(""), localJob("; slack-webhook = https://chat.example.com/secret")},
	} {
		if want, got := importOfelia(t, "", c[0]), importOfelia(t, "", c[1]); string(got.YAML) != string(want.YAML) {
			t.Errorf("%s\ngives\n%s\nwant\n%s", c[1], got.YAML, want.YAML)
		}
	}
}

func TestMalformedOfeliaFiles(t *testing.T) {
	for source, want := range map[string]string{
		"":                                    "in: the file is empty",
		"hello":                               "in: this is neither",
		"0 3 * * * work":                      "in: this file is not in the ofelia format",
		"a = b\n[global]":                     "in:1: this setting is not in a section",
		"[job-exec]":                          "in:1: this job has no name",
		`[job-exec "a"`:                       "in:1: this is not a valid section header",
		`[job-exce "a"]`:                      `in:1: "job-exce" is not a kind of job`,
		"[job-local \"a\"]\ncommand = a":      `in:1: the job-local "a" has no schedule`,
		localJob("two words"):                 "in:2: this line is not a setting",
		localJob("dir"):                       `in:2: "dir" has no value`,
		localJob(`command = "a`):              "in:2: this value has a double quote that is not closed",
		localJob("command = \xff"):            "in:2: this line is not UTF-8 text",
		localJob("schedule = @reboot"):        `in:2: "@reboot" is not a valid Ofelia schedule`,
		localJob("schedule = @every 1d"):      `in:2: "1d" is not a valid interval`,
		localJob("schedule = 61 * * * * *"):   "in:2: ",
		localJob("schedule = TZ=Mars @daily"): "in:2: ",
		localJob("no-overlap = maybe"):        `in:2: no-overlap is "maybe"`,
		localJob("environment = [A=b]"):       "in:2: environment is not a valid JSON array",
		"services: [a]":                       "in:1: services must be a map",
		"services:\n  a: {labels: [{b: c}]}":  "in:2: this item is not KEY=VALUE text",
	} {
		refused(t, Ofelia, source, want)
	}
}

// FuzzOfelia requires every input to be either converted or rejected with its problems.
func FuzzOfelia(f *testing.F) {
	f.Add(localJob("schedule = 0 2 * * *\ncommand = sh -c \"a \\\n b\" ; c\nenvironment = [\"A=${B}\"]\nslack-webhook = x"))
	f.Add(labelled("image: mcuadros/ofelia:0.3, environment: [TZ]", "${A:-@every 1s}", "a $B\ufdd0"))
	f.Fuzz(func(t *testing.T, source string) {
		_, err := convert(Ofelia, source)
		if _, ok := errors.AsType[config.Problems](err); err != nil && !ok {
			t.Fatal(err)
		}
	})
}
