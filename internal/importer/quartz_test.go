package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
)

// quartzFile has the trigger's elements, given as "name=value; …", on line 3.
func quartzFile(kind, elements string) string {
	var b strings.Builder
	for element := range strings.SplitSeq(elements, "; ") {
		if name, value, ok := strings.Cut(element, "="); ok {
			fmt.Fprintf(&b, "<%s>%s</%[1]s>", name, value)
		}
	}
	return fmt.Sprintf("<job-scheduling-data><schedule>\n<job><name>j</name><job-class>a.B$C'</job-class></job>\n"+
		"<trigger><%s><name>t</name><job-name>j</job-name>%s</%[1]s></trigger>\n</schedule></job-scheduling-data>", kind, &b)
}

func TestQuartzTimes(t *testing.T) {
	for _, c := range []struct{ kind, elements, want string }{
		{"simple", "", "27-03-01 09:00:00"},
		{"simple", "start-time-seconds-in-future=90; repeat-count=0; repeat-interval=0", "27-03-01 09:01:30"},
		{"simple", "repeat-count=1; repeat-interval=1500", "27-03-01 09:00:00, 27-03-01 09:00:01.5"},
		{"simple", "repeat-count=-1; repeat-interval=3600000; start-time=2027-03-01T10:30:00+02:00", "27-03-01 09:30:00, 27-03-01 10:30:00, 27-03-01 11:30:00"},
		{"simple", "repeat-count=-1; repeat-interval=60000; start-time=2027-03-02T00:00:00; end-time=2027-03-02T00:02:00", "27-03-02 00:00:00, 27-03-02 00:01:00"},
		{"simple", "repeat-count=5; repeat-interval=1000; start-time=2020-01-01T00:00:00.0Z", ""},
		{"calendar-interval", "repeat-interval=2", "27-03-01 09:00:00, 27-03-03 09:00:00, 27-03-05 09:00:00"},
		{"calendar-interval", "repeat-interval=1; repeat-interval-unit=Month", "27-03-01 09:00:00, 27-04-01 09:00:00, 27-05-01 09:00:00"},
		{"calendar-interval", "repeat-interval=90; repeat-interval-unit=MINUTE", "27-03-01 09:00:00, 27-03-01 10:30:00, 27-03-01 12:00:00"},
		{"cron", "cron-expression=0 15 10 ? * 6#3", "27-03-19 10:15:00, 27-04-16 10:15:00, 27-05-21 10:15:00"},
		{"cron", "cron-expression=0 0 12 ? * MON-FRI/2", "27-03-01 12:00:00, 27-03-02 12:00:00, 27-03-03 12:00:00"},
		{"cron", "cron-expression=0 0/90 * * * ?", "27-03-01 09:00:00, 27-03-01 10:00:00, 27-03-01 11:00:00"},
		// The bounds are in the machine's zone, and the times in the trigger's.
		{"cron", "cron-expression=0 0 * * * ?; time-zone=Asia/Tokyo; start-time=2027-03-02T00:00:00; end-time=2027-03-02T01:00:00", "27-03-02 00:00:00, 27-03-02 01:00:00"},
	} {
		if cfg, _ := load(t, Quartz, quartzFile(c.kind, c.elements)); coming(cfg.Jobs[0].Triggers[0], 3) != c.want {
			t.Errorf("%s %s fires at %s, want %s", c.kind, c.elements, coming(cfg.Jobs[0].Triggers[0], 3), c.want)
		}
	}
}

func TestWholeDaysOfMillisecondsStayElapsed(t *testing.T) {
	cfg, _ := load(t, Quartz, quartzFile("simple", "repeat-count=-1; repeat-interval=172800000"))
	if got := cfg.Jobs[0].Triggers[0].Schedule.Elapsed(); got != 48*time.Hour {
		t.Errorf("the interval is %v", got)
	}
}

func TestMonthEndsAreWarnedOf(t *testing.T) {
	for start, want := range map[string]bool{"2027-03-28": false, "2027-03-31": true} {
		_, result := load(t, Quartz, quartzFile("calendar-interval", "repeat-interval=1; repeat-interval-unit=MONTH; start-time="+start+"T09:00:00"))
		if strings.Contains(result.Warnings.Error(), "after a short month") != want {
			t.Errorf("from %s:\n%v", start, result.Warnings)
		}
	}
}

func TestQuartzZones(t *testing.T) {
	for id, want := range map[string]int{"Asia/Tokyo": 9, "GMT+8": 8, "GMT-0300": -3, "GMT+10:00": 10, "GMT+10": 10, "GMT+0": 0, "PST": -8, "W. Europe Standard Time": 1} {
		cfg, _ := load(t, Quartz, quartzFile("cron", "cron-expression=0 0 0 * * ?; time-zone="+id))
		if _, offset := loadTime().In(cfg.Jobs[0].Triggers[0].Schedule.Zone()).Zone(); offset != want*3600 {
			t.Errorf("%s is %d s from UTC", id, offset)
		}
	}
}

func TestMisfireInstructions(t *testing.T) {
	const (
		cron    = "cron-expression=0 0 0 * * ?"
		endless = "repeat-count=-1; repeat-interval=1000"
		counted = "repeat-count=3; repeat-interval=1000"
	)
	for _, c := range []struct {
		kind, elements, instruction string
		want                        config.Misfire
	}{
		{"cron", cron, "", config.MisfireFireOnce},
		{"cron", cron, "MISFIRE_INSTRUCTION_DO_NOTHING", config.MisfireSkip},
		{"cron", cron, "IgnoreMisfirePolicy", config.MisfireFireAll},
		{"calendar-interval", "repeat-interval=1", "FireOnceNow", config.MisfireFireOnce},
		{"simple", "", "SmartPolicy", config.MisfireFireOnce},
		{"simple", endless, "", config.MisfireSkip},
		{"simple", counted, "MISFIRE_INSTRUCTION_SMART_POLICY", config.MisfireNowExistingCount},
		{"simple", "", "FireNow", config.MisfireFireOnce},
		{"simple", counted, "MISFIRE_INSTRUCTION_FIRE_NOW", config.MisfireNowRemainingCount},
		{"simple", counted, "RescheduleNextWithExistingCount", config.MisfireSkip},
		{"simple", counted, "MISFIRE_INSTRUCTION_RESCHEDULE_NOW_WITH_REMAINING_REPEAT_COUNT", config.MisfireNowRemainingCount},
		{"simple", endless, "RescheduleNowWithExistingRepeatCount", config.MisfireNowExistingCount},
	} {
		cfg, _ := load(t, Quartz, quartzFile(c.kind, c.elements+"; misfire-instruction="+c.instruction))
		if got := cfg.Jobs[0].Triggers[0].Misfire; got != c.want {
			t.Errorf("%s %s %s is %s, want %s", c.kind, c.elements, c.instruction, got, c.want)
		}
	}
}

func TestClassFailsAndDataStaysText(t *testing.T) {
	entries := "job-data-map=<entry><key>command</key><value>true</value></entry><entry><key>n</key><value>5</value></entry>" +
		"<entry><key>r</key><value><![CDATA[${env:A} <\n b]]></value></entry>"
	cfg, _ := load(t, Quartz, quartzFile("simple", entries))
	job := cfg.Jobs[0]
	job.Data = job.Triggers[0].Data
	if got, err := execute(t, job); err == nil || !strings.HasSuffix(got, "in place of the class a.B$C'\n") {
		t.Errorf("printed %q (%v)", got, err)
	}
	if got := string(rendered(t, job.Data)); !strings.Contains(got, `"n":"5"`) || !strings.Contains(got, `"quartz-command":"true"`) || !strings.Contains(got, `"r":"${env:A} `) {
		t.Errorf("the data is %s", got)
	}
}

func TestDeclaredEncodings(t *testing.T) {
	for encoding, name := range map[string][2]string{"ISO-8859-1": {"caf\xe9", "café"}, "GB2312": {"\xb1\xb8\xb7\xdd", "备份"}, "utf-16": {"é", "é"}} {
		source := `<?xml version="1.0" encoding="` + encoding + `"?>` + strings.ReplaceAll(quartzFile("simple", ""), ">j<", ">"+name[0]+"<")
		if cfg, _ := load(t, Quartz, source); cfg.Jobs[0].Key != name[1] {
			t.Errorf("in %s the job is %q", encoding, cfg.Jobs[0].Key)
		}
	}
}

func TestMalformedQuartz(t *testing.T) {
	const cron = "cron-expression=0 0 0 * * ?; "
	for source, want := range map[string]string{
		quartzFile("cron", ""):                                       "in:3: this <cron> has no <cron-expression>",
		quartzFile("cron", "cron-expression=0 3 * * *"):              `in:3: "0 3 * * *" is not a Quartz expression`,
		quartzFile("cron", cron+"time-zone=Mars"):                    "in:3: there is no time zone",
		quartzFile("cron", cron+"start-time=now"):                    "in:3: start-time is",
		quartzFile("cron", cron+"misfire-instruction=Later"):         `in:3: "Later" is not a misfire instruction`,
		quartzFile("cron", cron+"priority=high"):                     "in:3: priority is",
		quartzFile("simple", "repeat-count=2"):                       "in:3: this <simple> has no <repeat-interval>",
		quartzFile("simple", "repeat-count=-2"):                      "in:3: repeat-count is",
		quartzFile("simple", "description=<b>"):                      "in:3: this cannot be read as XML",
		`<!DOCTYPE a [<!ENTITY e "x">]>` + "\n<a>&e;</a>":            "in:2: this cannot be read as XML: invalid character entity &e;",
		`<!DOCTYPE a [<!ENTITY e SYSTEM "e.txt">]>` + "\n<a>&e;</a>": "in:2: this cannot be read as XML: invalid character entity &e;",
		strings.Repeat("<a>", 100):                                   "in:1: this cannot be read as XML: it is nested more than 64 levels",
		"<job-scheduling-data>\n<schedule>":                          "in:2: this cannot be read as XML: unexpected EOF",
		"\n<quartz><job><job-detail/></job></quartz>":                "in:2: this file is in the old Quartz 1.x format",
		quartzFile("cron", cron+"start-time=2027-02-30T00:00:00"):    "in:3: start-time: ",
		"\n":       "in: the file is empty",
		"<beans/>": "in:1: the file has no <job-scheduling-data>",
	} {
		refused(t, Quartz, source, want)
	}
}

func TestQuartzDifferencesAreNoted(t *testing.T) {
	const cron = "cron-expression=0 0 0 * * ?; "
	plain := quartzFile("simple", "")
	for source, want := range map[string]string{
		strings.Replace(plain, "<job>", `<job enabled="false">`, 1):        "in:2: the attribute enabled of <job> has no equivalent and is left out",
		strings.Replace(plain, "<job>", `<job><listener class="a.B"/>`, 1): "in:2: <listener> has no equivalent and is left out",
		plain + "more":                                                                             "in:1: the text outside <job-scheduling-data>",
		quartzFile("simple", "job-data-map=a=1"):                                                   "in:3: the text directly inside <job-data-map>",
		quartzFile("cron", cron+cron):                                                              "in:3: this second <cron-expression> is left out",
		quartzFile("simple", "repeat-interval=1000"):                                               "in:3: repeat-interval is left out",
		quartzFile("simple", "repeat-count=-1; repeat-interval=1000"):                              "in:3: this counts from the trigger's first load",
		quartzFile("calendar-interval", "repeat-interval=1"):                                       "in:3: this counts from the trigger's first load",
		quartzFile("cron", cron+"start-time=2020-01-01T00:00:00Z"):                                 "in:3: scheduled times before a trigger's first load",
		quartzFile("cron", cron+"start-time=2030-01-01T00:00:00Z; start-time-seconds-in-future=0"): "in:3: start-time is left out",
	} {
		warned(t, Quartz, source, want)
	}
}

func TestOverwriteDirectiveChoosesBetweenDuplicates(t *testing.T) {
	for overwrite, want := range map[string]string{"true": "second", "false": "first"} {
		cfg, _ := load(t, Quartz, "<job-scheduling-data><processing-directives><overwrite-existing-data>"+overwrite+
			"</overwrite-existing-data></processing-directives><schedule>"+
			"<job><name>j</name><description>first</description><job-class>A</job-class></job>"+
			"<job><name>j</name><description>second</description><job-class>A</job-class></job></schedule></job-scheduling-data>")
		if len(cfg.Jobs) != 1 || cfg.Jobs[0].Description != want {
			t.Errorf("with overwrite %s, the job is the %s", overwrite, cfg.Jobs[0].Description)
		}
	}
}

func TestDataKeysPassCheck(t *testing.T) {
	keys := []string{
		"command", "env", "dir", "stdin", "shell", "user", "quartz-user", "User", "usr", "runAs", "timeout", "username",
		"a.b", "a_b", "a:b", "${env:A}", "名前", "住所", "region",
	}
	entries := func(owner string) string {
		var b strings.Builder
		for _, key := range keys {
			fmt.Fprintf(&b, "<entry><key>%s</key><value>set by the %s</value></entry>", key, owner)
		}
		return b.String()
	}
	ofJob := "<job-data-map>" + entries("job") + "</job-data-map></job>"
	slices.Reverse(keys)
	cfg, _ := load(t, Quartz, strings.Replace(quartzFile("simple", "job-data-map="+entries("trigger")), "</job>", ofJob, 1))
	if problems := cfg.Refusals().Merge(cfg.Warnings(loadTime())); len(problems) > 0 {
		t.Errorf("check reports:\n%v", problems)
	}
	got := string(rendered(t, cfg.Jobs[0].Triggers[0].Data))
	if strings.Count(got, "set by the trigger") != len(keys) || strings.Contains(got, "set by the job") || !strings.Contains(got, `"region":`) {
		t.Errorf("the trigger's data is %s", got)
	}
}

func TestSchedulerNameIsNotChangedSilently(t *testing.T) {
	for name, want := range map[string]string{"shop/eu": `p:1: the scheduler's name is changed to "shop-eu"`, "caf\xe9": "p:1: this line is not UTF-8"} {
		opts := options()
		opts.Properties = &File{Name: "p", Content: []byte("org.quartz.scheduler.instanceName=" + name)}
		result, err := Import(Quartz, []File{{Name: "in", Content: []byte(quartzFile("simple", ""))}}, opts)
		if err == nil {
			err = result.Warnings
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", name, err)
		}
	}
}
