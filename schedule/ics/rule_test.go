package ics

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teambition/rrule-go"
)

// randomRule returns a rule that matches now and then, since rrule-go searches long for one that does not.
func randomRule(rng *rand.Rand) string {
	pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	days := pick(
		"DAILY"+pick("", ";BYDAY=MO,FR", ";BYMONTHDAY=1,-1", ";BYMONTH=2,12"),
		"WEEKLY"+pick("", ";BYDAY=SU,TU", ";BYDAY=MO,SA,SU;BYMONTH=1,3"),
		"MONTHLY"+pick("", ";BYMONTHDAY=31", ";BYMONTHDAY=-3,15", ";BYDAY=-1FR,2TU", ";BYDAY=5MO", ";BYDAY=FR;BYMONTHDAY=13",
			";BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1,2"),
		"YEARLY"+pick("", ";BYMONTH=3,10", ";BYMONTH=11;BYDAY=4TH", ";BYDAY=20MO,-2SU", ";BYYEARDAY=60,-1", ";BYMONTHDAY=29",
			";BYWEEKNO=1,20,-2;BYDAY=MO,SU", ";BYMONTH=1,2;BYDAY=SA;BYSETPOS=6"),
	)
	return fmt.Sprintf("FREQ=%s;INTERVAL=%d%s%s", days, 1+rng.IntN(5),
		pick("", ";WKST=SU", ";WKST=TH"), pick("", "", ";BYHOUR=6,18", ";BYMINUTE=0,30;BYSECOND=5"))
}

func TestRulesAgreeWithAnotherImplementation(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		text := randomRule(rng)
		start := dateOf(2020, time.January, 1+rng.IntN(1500)) + 9*hour
		from := start + 1 + wallTime(rng.IntN(3000))*day
		until := from + 800*day

		r, err := newReader(nil).rule(property{value: text}, timestamp{wall: start})
		if err != nil {
			t.Fatal(err)
		}
		var got []time.Time
		for occurrence := range r.between(from, until) {
			got = append(got, occurrence.utc())
		}
		other, err := rrule.StrToRRule(strings.Join([]string{text, start.utc().Format("DTSTART=20060102T150405Z")}, ";"))
		if err != nil {
			t.Fatal(err)
		}
		if want := other.Between(from.utc(), (until - 1).utc(), true); !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Fatalf("%s from %v:\n got %v\nwant %v", text, start.utc(), got, want)
		}
	}
}
