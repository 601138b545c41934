package schedule_test

import (
	"fmt"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

func Example() {
	berlin, _ := schedule.LoadZone("Europe/Berlin")
	spec, _ := schedule.Parse(schedule.Fields{Cron: "0 18 10 ? * 6#3", Zone: berlin})
	fmt.Println(spec.Describe())

	t := time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)
	times := spec.Bind(t)
	for range 2 {
		t, _ = times.Next(t)
		fmt.Println(t.In(berlin))
	}
	// Output:
	// at 10:18 on the third Friday of every month (Europe/Berlin)
	// 2027-03-19 10:18:00 +0100 CET
	// 2027-04-16 10:18:00 +0200 CEST
}

func ExampleParse() {
	_, problems := schedule.Parse(schedule.Fields{Cron: "0 0 9 * * 5", Zone: time.UTC})
	fmt.Println(problems[0].Cause)
	fmt.Println(problems[0].Remedy)
	// Output:
	// weekday 5 is Friday to Spring and crontab, but Thursday to Quartz
	// write "0 0 9 * * FRI" or "0 0 9 * * THU"
}

// The last working day of the month.
func ExampleNewCalendar() {
	weekends, _ := schedule.NewCalendar(schedule.CalendarFields{Name: "weekends", Weekdays: []string{"sat", "sun"}})
	spec, _ := schedule.Parse(schedule.Fields{Cron: "0 17 L * *", Exclude: weekends, OnExcluded: "earlier", Zone: time.UTC})

	july := time.Date(2027, time.July, 1, 0, 0, 0, 0, time.UTC)
	next, _ := spec.Bind(july).Next(july)
	fmt.Println(next.Format("Monday 2 January"))
	// Output: Friday 30 July
}

// What a year's outage costs a trigger that fires every second.
func ExampleSchedule_Span() {
	spec, _ := schedule.Parse(schedule.Fields{Every: "1s", Zone: time.UTC})
	down := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
	fmt.Println(spec.Bind(down).Span(down, down.AddDate(1, 0, 0)))
	// Output: 31536000 2028-01-01 00:00:00 +0000 UTC
}
