package schedule_test

import (
	"fmt"
	"testing"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func crons(texts ...string) (all []fields) {
	for _, text := range texts {
		all = append(all, fields{Cron: text, Seed: "group1/job1"})
	}
	return all
}

// Users' databases hold these keys. If one changes, their triggers lose their place.
func TestKeysNeverChange(t *testing.T) {
	const berlin = ";zone=Europe/Berlin"
	closed := calendar(t, rules{Weekdays: []string{"sun"}})
	for key, spellings := range map[string][]fields{
		"cron=0 0 0 * * *" + berlin: append(
			crons("@daily", "@MIDNIGHT", "0 0 * * *", " 00\t0  * * * ", "0 0 0 * * ?", "0 0 0 ? * * *", "0 0 ? * *", "*/60 */24 1-31 * mon", "0 0 * * 0-7"),
			fields{Cron: "@daily", Exclude: closed, OnExcluded: "Later"},
		),
		"cron=0 0 9 * * MON-FRI" + berlin:                       crons("0 9 * * 1-5", "0 9 ? * mon-fri", "0 9 * * Monday-FRIDAY", "0 9 * * mon-5", "0 9 * * mon,tues,wed,thurs,fri", "0 0 9 ? * 2-6"),
		"cron=0 0 9 * 1-2,11-12 SUN,SAT" + berlin:               crons("0 9 * nov-February 6-7", "0 9 * 11-2 sat-sun", "0 0 9 ? 1,2,NOV/1 L,1"),
		"cron=0 18 10 * * FRI#3" + berlin:                       crons("0 18 10 ? * 6#3", "18 10 * * 5#3", "0 18 10 * * friday#3"),
		"cron=0 0 0 * * MON,FRIL" + berlin:                      crons("0 0 0 ? * 6L,2,2#1", "0 0 * * mon,5l"),
		"cron=0 0 0 1,L,L-3,15W,LW * *" + berlin:                crons("0 0 lw,15w,l-3,L,1 * *"),
		"cron=0 0 0 1-31/2 * MON" + berlin:                      crons("0 0 */2 * 1"),
		"cron=0 0 0 1-31/2 * |MON" + berlin:                     crons("0 0 1-31/2 * 1", "0 0 1/2 * 1"),
		"cron=0 0 0 1 1 * 2030-2032" + berlin:                   crons("0 0 0 1 1 ? 2030,2031,2032"),
		"cron=0 0-55/5 * * * *":                                 crons("*/5 * * * *", "0/5 * * * *", "/5 * * * *", "TZ=Asia/Tokyo */5 * * * *"),
		"cron=0 0 * * * *" + berlin:                             crons("@hourly", "0 0-23 * * *"),
		"cron=0 0 3 * * *;zone=Asia/Tokyo":                      crons("CRON_TZ=Asia/Tokyo 0 3 * * *", `tz="Asia/Tokyo" 0 3 * * *`),
		"cron=0 0 3 * * *;zone=UTC":                             crons("TZ=UTC 0 3 * * *", "TZ=Etc/UTC 0 3 * * *"),
		"cron=0 54 5 21 * *" + berlin:                           crons("H h(1-5) H * *"),
		"every=1m":                                              {{Every: "60s"}, {Every: "1m"}, {Every: "minute"}, {Every: "1 Minute"}, {Cron: "@every 1m"}},
		"every=36h30m1s500ms":                                   {{Every: "36.5h 1.5s"}},
		"every=14d" + berlin:                                    {{Every: "2w"}, {Every: "14 days"}, {Every: "1 week 7d"}},
		"every=12mo" + berlin:                                   {{Every: "1 year"}, {Every: "12 months"}},
		"every=2s;start=+2s;end=+48h;times=5":                   {{Every: "2s", Start: "+2000ms", End: "+2d", Times: 5}},
		"every=1h;between=22:00-06:00" + berlin:                 {{Every: "1h", Between: "22:00 – 6:00"}, {Every: "1h", Between: "10pm-6am", Days: []string{"mon-sun"}}},
		"every=1h;between=00:00-23:59:59;days=sun,sat" + berlin: {{Every: "1h", Days: []string{"Saturday", "sun"}}},
		"at=2027-03-01T08:00:00Z":                               {{At: "2027-03-01 09:00"}, {At: "2027-03-01T09:00:00+01:00"}},
		"at=2027-03-01T08:00:00.25Z":                            {{At: "2027-03-01 09:00:00.250"}},
		"at=now":                                                {{At: "now"}, {At: "+0s"}},
		"at=next-minute":                                        {{At: "Next-Minute"}},
		"at=next-hour" + berlin:                                 {{At: "next-hour"}},
		"at=startup":                                            {{At: "startup"}, {Cron: "@reboot"}},
	} {
		for _, f := range spellings {
			f.Zone = zone(t, "Europe/Berlin")
			if got := parse(t, f).Key(); got != key {
				t.Errorf("%+v\n got %s\nwant %s", f, got, key)
			}
		}
		if stored, err := schedule.ParseKey(key, closed); err != nil || stored.Key() != key || stored.Calendar() != closed {
			t.Errorf("ParseKey(%q) = %v, %v", key, stored, err)
		}
	}
}

func TestBadKeysAreRefused(t *testing.T) {
	for _, key := range []string{"", "every=60s", "every=1m;colour=red", "every=1m;times=x", "cron=0 0", "cron=0 0 99 * * *", "every=1d;zone=Mars"} {
		if spec, err := schedule.ParseKey(key, nil); err == nil {
			t.Errorf("%q is read as %v", key, spec.Key())
		}
	}
}

func TestHashSpreadsJobsWithinItsRange(t *testing.T) {
	for expr, want := range map[string]int{"H * * * *": 60, "H/15 * * * *": 15, "0 H(22-3) * * *": 6, "0 0 H * *": 28, "0 0 * * H": 7, "H(10-29)/10 0 * * *": 10} {
		keys := map[string]bool{}
		for i := range 1000 {
			keys[parse(t, fields{Cron: expr, Seed: fmt.Sprint("job", i)}).Key()] = true
		}
		if len(keys) != want {
			t.Errorf("%s gives %d schedules, want %d", expr, len(keys), want)
		}
	}
}
