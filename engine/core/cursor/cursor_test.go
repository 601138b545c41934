package cursor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// at returns a time of day on 4 January 2027, given as a duration such as 1h30m.
func at(sinceMidnight string) time.Time {
	d, err := time.ParseDuration(sinceMidnight)
	if err != nil {
		panic(err)
	}
	return time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC).Add(d)
}

func short(t time.Time) string { return strings.TrimPrefix(t.Format("Jan 2 15:04"), "Jan 4 ") }

// rig is a cursor that is its own Recorder. Its trigger was loaded at midnight.
type rig struct {
	*testing.T
	Cursor
	records map[event.RunID]model.Gap
	// stored is the position as a store would have it.
	stored model.Position
	dirty  bool
	ran    []string
}

func newRig(t *testing.T, triggerKeys string) *rig {
	yaml := "scheduler: {timezone: UTC, misfire_threshold: 1m}\ncalendars: {lunch: {hours: ['12:00-13:00']}}\n" +
		"jobs: [{name: job, command: x, " + triggerKeys + "}]"
	cfg, err := config.Parse(&config.Source{Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(yaml)}}, ReadAt: at("0h")})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, records: map[event.RunID]model.Gap{}}
	r.Init(&model.Position{ID: 1, Job: "job"}, &Env{Now: at("0h"), StartedAt: at("0h"), Config: cfg}, r)
	r.Start(r.definition(), time.Time{})
	return r
}

func (r *rig) definition() *config.Trigger { return r.env.Config.Jobs[0].Triggers[0] }

func (r *rig) OldestPendingTime() time.Time           { return time.Time{} }
func (r *rig) SavePosition()                          { r.dirty = true }
func (r *rig) WriteGap(gap *model.Gap)                { r.records[gap.Run] = *gap }
func (r *rig) ReportGap(*model.Gap, time.Time, int64) {}
func (r *rig) Withdraw(id event.RunID)                { delete(r.records, id) }

func (r *rig) commit() {
	if r.dirty {
		r.stored = r.Position().Clone()
		r.dirty = false
	}
}

// runAt sets the clock, and starts every time that the cursor selects, as the core does for an idle job.
func (r *rig) runAt(now string) {
	r.env.Now = at(now)
	for r.Due() {
		r.SkipMisfired()
		if _, deferred := r.DeferForCalendar(); deferred {
			break
		}
		if following, ok := r.Select(); ok {
			r.ran = append(r.ran, short(r.Next))
			r.MarkStarted(following, false)
		}
	}
	r.commit()
}

// restartAt continues from the stored position, in a new engine.
func (r *rig) restartAt(now string) {
	r.commit()
	r.env.Now = at(now)
	r.env.StartedAt = at(now)
	r.Init(new(r.stored.Clone()), r.env, r)
	r.Redefine(r.definition(), AfterDowntime)
}

// want compares the times that ran, the gaps, and the next time.
func (r *rig) want(want string) {
	r.Helper()
	parts := []string{"ran " + fmt.Sprint(r.ran)}
	for _, id := range slices.Sorted(maps.Keys(r.records)) {
		gap := r.records[id]
		parts = append(parts, fmt.Sprintf("%s %d from %s (%s)", gap.Status, gap.Count, short(gap.First), gap.Reason))
	}
	if !r.Finished() {
		parts = append(parts, "next "+short(r.Next))
	}
	if got := strings.Join(parts, "; "); got != want {
		r.Errorf("\n got %s\nwant %s", got, want)
	}
}

const hourly = "cron: '0 * * * *'"

func TestMisfirePolicies(t *testing.T) {
	for keys, want := range map[string]string{
		hourly + ", misfire: fire-once": "ran [03:00]; missed 2 from 01:00 (late); next 04:00",
		hourly + ", misfire: skip":      "ran []; missed 3 from 01:00 (late); next 04:00",
		hourly + ", misfire: fire-all":  "ran [01:00 02:00 03:00]; next 04:00",
		"every: 1h, start: '2027-01-04T01:00:00Z', times: 4, misfire: now-existing-count":  "ran [03:30]; missed 3 from 01:00 (late); next 04:30",
		"every: 1h, start: '2027-01-04T01:00:00Z', times: 3, misfire: now-remaining-count": "ran [03:30]; missed 3 from 01:00 (late)",
	} {
		t.Run(keys, func(t *testing.T) {
			r := newRig(t, keys)
			r.runAt("3h30m")
			r.want(want)
		})
	}
}

func TestATimeWithinTheThresholdIsNotAMisfire(t *testing.T) {
	r := newRig(t, hourly+", misfire: skip")
	r.runAt("1h1m")
	r.runAt("2h1m1ms")
	r.want("ran [01:00]; missed 1 from 02:00 (late); next 03:00")
}

func TestAYearOfDowntimeIsOneRecord(t *testing.T) {
	r := newRig(t, "cron: '* * * * *', misfire: skip")
	r.runAt("1m")
	r.restartAt("8760h30s")
	r.runAt("8760h30s")
	r.want("ran [00:01]; missed 525599 from 00:02 (down); next 00:01")
}

func TestConsecutiveTimesShareARecordOnlyForTheSameReason(t *testing.T) {
	r := newRig(t, hourly)
	r.Skip(at("1h"), event.ReasonPaused)
	r.Skip(at("2h"), event.ReasonPaused)
	r.Skip(at("3h"), event.ReasonOverlap)
	r.runAt("4h")
	r.Skip(at("5h"), event.ReasonOverlap)
	r.want("ran [04:00]; skipped 2 from 01:00 (paused); skipped 1 from 03:00 (overlap); skipped 1 from 05:00 (overlap); next 06:00")
}

func TestALateRunWaitsForItsCalendar(t *testing.T) {
	r := newRig(t, "cron: '0 11 * * *', exclude: lunch")
	r.runAt("12h30m")
	r.want("ran []; next 11:00")
	r.runAt("13h")
	r.want("ran [11:00]; next Jan 5 11:00")
}

func TestJitterSurvivesARestart(t *testing.T) {
	r := newRig(t, hourly+", jitter: 10m")
	dueAt := r.DueAt()
	if !dueAt.After(at("1h")) || dueAt.After(at("1h10m")) {
		t.Errorf("it is due at %s", dueAt)
	}
	r.restartAt("30m")
	if !r.DueAt().Equal(dueAt) {
		t.Errorf("it was due at %s, and is now due at %s", dueAt, r.DueAt())
	}
}

func TestARemovedTriggerThatReturns(t *testing.T) {
	removeUntil := func(t *testing.T, now string, others ...*Cursor) *rig {
		r := newRig(t, hourly)
		r.env.Now = at("59m50s")
		r.Remove()
		r.env.Now = at(now)
		r.Redefine(r.definition(), AlreadyLoaded)
		r.Reactivate(time.Time{}, others)
		return r
	}
	t.Run("in its grace period is only late", func(t *testing.T) {
		r := removeUntil(t, "1h10s")
		r.runAt("1h10s")
		r.want("ran [01:00]; next 02:00")
	})
	t.Run("later skips the times in between", func(t *testing.T) {
		removeUntil(t, "2h30m").want("ran []; skipped 2 from 01:00 (removed); next 03:00")
	})
	t.Run("knows what other triggers ran", func(t *testing.T) {
		other := &Cursor{extra: &Extra{Ran: addTime(nil, at("1h"))}}
		if !removeUntil(t, "1h10s", other).NextRanWhileRemoved() || removeUntil(t, "1h10s").NextRanWhileRemoved() {
			t.Error("01:00 must count as run only if the other trigger ran it")
		}
	})
}

func TestAfterAClockJumpMissedTimesRunAndNoneRunsTwice(t *testing.T) {
	r := newRig(t, "cron: '0 6 * * *'")
	r.runAt("79h")
	r.want("ran [Jan 7 06:00]; missed 3 from 06:00 (late); next Jan 8 06:00")

	r.env.Now = at("7h")
	r.Rewind()
	r.runAt("30h")
	r.runAt("54h")
	r.runAt("78h")
	r.want("ran [Jan 7 06:00 Jan 5 06:00 Jan 6 06:00]; missed 1 from 06:00 (late); next Jan 8 06:00")
	if !r.RanBeforeRewind(at("78h")) || r.RanBeforeRewind(at("54h")) {
		t.Errorf("the closed ranges are %v", r.Extra().Closed)
	}
}

func TestARestoreSkipsAllButTheReportedTimes(t *testing.T) {
	r := newRig(t, hourly)
	r.restartAt("4h30m")
	r.env.Ledger.RestoredAt = r.env.Now
	if !r.NoteReported(at("2h")) || r.NoteReported(at("2h")) || r.NoteReported(at("2h30m")) {
		t.Error("only a scheduled time can be reported, and only once")
	}
	r.SkipRestored(r.env.Now)
	r.want("ran []; skipped 1 from 01:00 (restored); skipped 2 from 03:00 (restored); next 05:00")
}

func TestATimeSetStaysSmallAndLosesNoTime(t *testing.T) {
	var regular, irregular model.TimeSet
	const count = 1000
	for i := range int64(count) {
		regular = addTime(regular, model.FromMillis(i*1000))
		irregular = addTime(irregular, model.FromMillis(i*i))
	}
	if _, found := findStride(regular, model.FromMillis(1500)); found || len(regular) != 1 || len(irregular) > maxStrides {
		t.Errorf("the sets are %v and %v", regular, irregular)
	}
	for i := range int64(count) {
		if _, found := findStride(irregular, model.FromMillis(i*i)); !found {
			t.Fatalf("%d was lost", i*i)
		}
	}
}

func TestRemovingARangeSplitsTheOneAroundIt(t *testing.T) {
	got := withoutRange(model.TimeSet{{First: 0, Last: 100, Step: 1}}, model.FromMillis(10), model.FromMillis(20))
	if want := (model.TimeSet{{First: 0, Last: 9, Step: 1}, {First: 21, Last: 100, Step: 1}}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
