package schedule_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"sort"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

var seeds = flag.Uint64("seeds", 400, "how many random schedules each property is tried on")

// firstAfter is the index of the first of the times that is after t.
func firstAfter(times []time.Time, t time.Time) int {
	return sort.Search(len(times), func(i int) bool { return times[i].After(t) })
}

// agree compares Next and Span with all the times that should come after from.
func agree(w world, s *schedule.Schedule, from time.Time, want []time.Time) error {
	got := upcoming(s, from, len(want)+1)
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || !got[i].Equal(want[i]) {
			return fmt.Errorf("time %d on\n got %s\nwant %s", i, list(got[i:min(i+3, len(got))]), list(want[i:min(i+3, len(want))]))
		}
	}
	for range 8 {
		after, through := pick(w, from, w.instant()), pick(w, w.until, w.instant())
		if after.Before(from) {
			continue
		}
		i := firstAfter(want, after)
		if next := upcoming(s, after, 1); list(next) != list(want[i:min(i+1, len(want))]) {
			return fmt.Errorf("Next(%v) = %v", after, next)
		}
		within := want[i:max(i, firstAfter(want, through))]
		n, last := s.Span(after, through)
		if n != int64(len(within)) || n > 0 && !last.Equal(within[n-1]) {
			return fmt.Errorf("Span(%v, %v) = %d, %v; want %d", after, through, n, last, len(within))
		}
	}
	return nil
}

func TestNextAndSpanAgreeWithTheModel(t *testing.T) {
	for seed := range *seeds {
		w := newWorld(t, seed)
		tr, e := w.trigger(), w.exclusion(t)
		start, end := tr.bounds()
		var want []time.Time
		for _, n := range tr.nominals {
			if at, ok := w.place(n, e); ok && !at.Before(start) && !at.After(end) {
				want = append(want, at)
			}
		}
		if err := agree(w, tr.bind(t, w, e), w.from.Add(-day), distinct(want)); err != nil {
			t.Errorf("seed %d, change at %v: %+v\n%v\n%v", seed, w.change, tr.fields, e, err)
		}
	}
}

func TestAllowedAgreesWithTheModel(t *testing.T) {
	for seed := range *seeds {
		w := newWorld(t, seed)
		e, from := w.exclusion(t), w.instant()
		want := from
		for e.excludes(want) {
			want = want.Truncate(time.Minute).Add(time.Minute)
		}
		s := parse(t, fields{Every: "1h", Zone: w.zone, Exclude: e.calendar}).Bind(w.from)
		if got, ok := s.Allowed(from); !ok || !got.Equal(want) {
			t.Errorf("seed %d: %v in %v: Allowed(%v) = %v, want %v", seed, e, w.zone, from, got, want)
		}
	}
}

// A ledger follows each nominal time through edits of the calendar.
type ledger struct {
	world
	trigger
	done []bool
	due  []time.Time // under the calendar in force; zero if dropped
}

func (l *ledger) placeAll(e exclusion) {
	start, _ := l.bounds()
	for i, n := range l.nominals {
		l.due[i], _ = l.place(n, e)
		if l.due[i].Before(start) {
			l.due[i] = time.Time{}
		}
	}
}

// resume works out when each time is due, and gives the times still to come.
func (l *ledger) resume(at time.Time, e exclusion) (times []time.Time) {
	l.placeAll(e)
	_, end := l.bounds()
	taken := map[time.Time]bool{}
	for i := range l.nominals {
		taken[l.due[i]] = taken[l.due[i]] || l.done[i]
	}
	for i, n := range l.nominals {
		if l.done[i] || l.due[i].IsZero() {
			continue
		}
		if owed := !n.at.After(at); !l.due[i].After(at) && (owed || !taken[l.due[i]]) {
			l.due[i] = at.Add(time.Millisecond)
		}
		if l.due[i].After(at) && !l.due[i].After(end) {
			times = append(times, l.due[i])
		}
	}
	return distinct(times)
}

func (l *ledger) advance(to time.Time) {
	for i, n := range l.nominals {
		due := l.due[i]
		if due.IsZero() {
			due = n.at
		}
		l.done[i] = l.done[i] || !due.After(to)
	}
}

func throughJSON(t *testing.T, m schedule.Moves) (stored schedule.Moves) {
	data, err := json.Marshal(m)
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func TestEditsRepeatAndLoseNothing(t *testing.T) {
	for seed := range *seeds / 2 {
		w := newWorld(t, seed)
		tr, e := w.trigger(), w.exclusion(t)
		l := ledger{w, tr, make([]bool, len(tr.nominals)), make([]time.Time, len(tr.nominals))}
		// What the first calendar places before the load was never the trigger's to run.
		at := w.from.Add(-time.Millisecond)
		moves := tr.bind(t, w, e).Moves(at)
		l.placeAll(e)
		l.advance(at)
		var history string
		for range 8 {
			history += fmt.Sprintf("\nat %s, with %+v: %v", at.Format(stamp), moves, e)
			s := tr.bind(t, w, e).Resume(at, moves)
			want := l.resume(at, e)
			if err := agree(w, s, at, want); err != nil {
				t.Errorf("seed %d, change at %v: %+v%s\n%v", seed, w.change, tr.fields, history, err)
				break
			}
			// Move to a time, or to any instant, or stay.
			to := pick(w, at, w.instant(), at.Add(30*time.Hour))
			if len(want) > 0 && w.IntN(2) == 0 {
				to = want[w.IntN(1+len(want)/3)]
			}
			if to.After(at) {
				l.advance(to)
				at = to
			}
			moves = throughJSON(t, s.Moves(at))
			if w.IntN(4) > 0 {
				e = w.exclusion(t)
			}
		}
	}
}
