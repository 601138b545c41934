package schedule_test

import "testing"

func TestCronInWords(t *testing.T) {
	for expr, want := range map[string]string{
		"* * * * * ?":           "every second",
		"*/10 * * * * ?":        "every 10 seconds",
		"30 * * * * ?":          "at second 30 of every minute",
		"* * * * *":             "every minute",
		"*/5 * * * *":           "every 5 minutes",
		"5/15 * * * *":          "at minutes 5, 20, 35 and 50 of every hour",
		"1/2 * * * *":           "at every 2nd minute from 1 to 59 of every hour (UTC)",
		"*/7 * * * *":           "at minutes 0, 7, 14, 21, 28, 35, 42, 49 and 56 of every hour (UTC)",
		"* */5 * * * ?":         "every second during every 5th minute",
		"@hourly":               "every hour, on the hour (UTC)",
		"17 * * * *":            "every hour at :17 (UTC)",
		"0 */2 * * *":           "every 2 hours from 00:00 to 22:00 (UTC)",
		"*/15 */2 * * *":        "every 15 minutes in every 2nd hour from 00:00 to 22:59 (UTC)",
		"* 3 * * *":             "every minute from 03:00 to 03:59 (UTC)",
		"10-20 3 * * *":         "at minutes 10 to 20 of the hour from 03:00 to 03:59 every day (UTC)",
		"0 9-17,20 * * *":       "every hour from 09:00 to 17:00 and at 20:00 (UTC)",
		"*/15 9-17 * * mon-fri": "every 15 minutes from 09:00 to 17:45 on Monday to Friday (UTC)",
		"0 3 * * *":             "at 03:00 every day (UTC)",
		"30 6,18 * * 6,0":       "at 06:30 and 18:30 on Saturday and Sunday (UTC)",
		"0 0 9 ? * 1-5":         "at 09:00 on Sunday to Thursday (UTC)",
		"0 0 * jun-aug *":       "at 00:00 every day in June to August (UTC)",
		"@yearly":               "at 00:00 on the 1st of January (UTC)",
		"0 0 1,15 * 1":          "at 00:00 on the 1st and 15th of every month and also every Monday (UTC)",
		"0 0 */2 * 1":           "at 00:00 on every 2nd day from the 1st to the 31st of every month, but only on Monday (UTC)",
		"0 0 17 L * ?":          "at 17:00 on the last day of every month (UTC)",
		"0 0 17 L-2 * ?":        "at 17:00 on the 3rd to last day of every month (UTC)",
		"0 0 17 15W,LW * ?":     "at 17:00 on the weekday nearest the 15th and the last weekday of every month (UTC)",
		"0 18 10 ? * 6#3":       "at 10:18 on the third Friday of every month (UTC)",
		"5 0 9 ? 3,9 6L 2030":   "at 09:00:05 on the last Friday of March and September in 2030 (UTC)",
		"@reboot":               "once each time the scheduler starts",
	} {
		if got := parse(t, fields{Cron: expr}).Describe(); got != want {
			t.Errorf("%s\n got %s\nwant %s", expr, got, want)
		}
	}
}

func TestTriggersInWords(t *testing.T) {
	const berlin = " (Europe/Berlin)"
	closed := calendar(t, rules{Weekdays: []string{"sun"}})
	for _, c := range []struct {
		fields
		want string
	}{
		{fields{Every: "1h"}, "every hour"},
		{fields{Every: "90m", Exclude: closed}, "every 1 hour 30 minutes, except on closed"},
		{fields{Every: "2s", Start: "+2s", Times: 5}, "every 2 seconds, starting 2 seconds after it is first loaded, 5 times in all"},
		{fields{Every: "24h", Start: "now", End: "2027-03-01"}, "every 24 hours, starting when it is first loaded, ending on 1 March 2027 at 00:00" + berlin},
		{fields{Every: "2d"}, "every 2 days" + berlin},
		{fields{Every: "2 weeks", Start: "2027-01-05 09:00"}, "every 2 weeks on Tuesday at 09:00, starting on 5 January 2027 at 09:00" + berlin},
		{fields{Every: "1 month", Start: "2027-01-31"}, "every month on the 31st (or the last day of a shorter month) at 00:00, starting on 31 January 2027 at 00:00" + berlin},
		{fields{Every: "1 year", Start: "2027-12-31 18:00"}, "every year on 31 December at 18:00, starting on 31 December 2027 at 18:00" + berlin},
		{fields{Every: "15m", Between: "9:00-17:00", Days: []string{"mon-fri"}}, "every 15 minutes from 09:00 to 17:00, on Monday to Friday" + berlin},
		{fields{Every: "1h", Between: "22:00-06:00"}, "every hour from 22:00 to 06:00 the next day, every day" + berlin},
		{fields{Every: "7h", Days: []string{"sat"}}, "every 7 hours from midnight, on Saturday" + berlin},
		{fields{At: "2027-03-01T08:00:30Z"}, "once, on 1 March 2027 at 09:00:30" + berlin},
		{fields{At: "next-minute"}, "once, at the first full minute after it is first loaded"},
		{fields{Cron: "0 17 L * *", Exclude: closed, OnExcluded: "earlier"}, "at 17:00 on the last day of every month" + berlin + ", except on closed, moved to the nearest earlier day"},
		{fields{Cron: "@monthly", Exclude: closed, OnExcluded: "later"}, "at 00:00 on the 1st of every month" + berlin + ", except on closed, moved to the nearest later day"},
	} {
		c.Zone = zone(t, "Europe/Berlin")
		if got := parse(t, c.fields).Describe(); got != c.want {
			t.Errorf("\n got %s\nwant %s", got, c.want)
		}
	}
}
