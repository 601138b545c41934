package core_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memory"
	"github.com/sidereal-scheduler/sidereal/internal/virtual"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

var update = flag.Bool("update", false, "rewrite the scenarios' expected decisions; review the diff like code")

// A scenario is a text file of commands, each followed by the decisions it
// leads to, indented. The clock starts at midnight UTC on Monday 4 January 2027.
//
//	start FILE          an engine starts
//	load FILE           the file is edited
//	until TIME          time passes
//	stall TIME          time passes while the engine makes no step
//	clock TIME          the clock is set
//	crash, stop         the engine dies, or begins a shutdown
//	takes JOB D [HOW]   sets the duration and behavior of the job's runs; by default they succeed at once.
//	                    HOW is fail, fail-for-good, retry-in-90s, veto (for a listener), count (increments
//	                    its state), chain (adds a one-shot trigger), stop (removes its trigger)
//	                    tell (prints its inputs), produce (sets the result at to its start time), idle (like count,
//	                    but has nothing to do), or consume or consume-and-fail (prints its parents' results).
//	                    JOB may be JOB:TRIGGER or JOB[PARTITION]
//	do VERB [JOB] [K=V] a command, with partition, trigger, key, at, for, reason, input (NAME:VALUE), accepted, files
//	                    or request (the newest queued request of that job),
//	                    or for a new trigger every, from, once, start, misfire, exclude or paused
//	batch A + B ...     adds and removes triggers in one command; each part is written as for do
//	paging N PAGE       from the next start, N added triggers of a job stay in memory, and a page has PAGE rows
//	rows JOB            its stored partitions and added triggers, and their totals
//	backup, restore     the store is copied, or the engine dies and the copy is put back and marked
//	notes               from now on, events are shown with their own summaries
//	alerts              from now on, the event of each listener's run is shown
//	status              the stuck runs, the undelivered alerts and the last outage
//	waiting             the work that the overview lists as waiting, and the wait reasons in the list of jobs
//	notice KIND NODE [PLUGIN]  a node raises an event outside the core
//	orphans             the work that cannot run
//	lead FILE NODE...   the first node takes over a cluster; a node is a letter, with =stale, =PLUGIN or =role:LABEL
//	nodes NODE...       these are the nodes that are alive
//	claim, lapse, report JOB [N]  the latest (or Nth) offer of JOB is claimed, expires, or ends
//	confirm JOB [N]     the node of that offer confirms that it has started the run
//	plugin JOB ARGS     the plugin of a run reports or ends, as scenario.actAsPlugin describes
//	rerun JOB ARGS      a rerun, as scenario.rerun describes
//	health JOB          whether it is failing, its last outcome and its last success
//	state JOB           its state; here and in health, JOB may be JOB[PARTITION]
//	history             the records, oldest first
//	closed              how many closed ranges each stored position has
//	joins               how many rows of joins the store has
//	crash-before-joins TIME  the engine dies at that time, once it has stored outcomes that the joins have not seen
//	horizon             the time before which history is pruned
func TestScenarios(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scenarios")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := play(t, archive)
			if *update {
				archive.Comment = got
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if d := diff.Diff("want", archive.Comment, "got", got); d != nil {
				t.Errorf("%s", d)
			}
		})
	}
}

const firstDay = "2027-01-04"

type scenario struct {
	*testing.T
	files         []txtar.File
	node          *virtual.Node
	out           strings.Builder
	durations     map[string]time.Duration
	behaviors     map[string]string
	replies       []model.Reply // The replies of the latest batch.
	notes, alerts bool
	store, backup *memory.Store
	starts        map[string][]model.Start // By partition key.
	cluster
}

func play(t *testing.T, archive *txtar.Archive) []byte {
	s := &scenario{T: t, files: archive.Files, durations: map[string]time.Duration{}, behaviors: map[string]string{}}
	s.store = memory.New()
	s.node = &virtual.Node{Name: "test", Store: s.store, Now: s.time("00:00"), Work: s.simulateRun, Acted: s.printBatch}
	for line := range strings.Lines(string(archive.Comment)) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		s.out.WriteString(line)
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			s.do(words[0], words[1:])
		}
	}
	return []byte(s.out.String())
}

func (s *scenario) do(command string, args []string) {
	n := s.node
	until := n.Now
	switch command {
	case "start":
		s.must(n.Start(s.Context(), s.config(args[0])))
	case "load":
		n.Load(s.config(args[0]))
	case "until":
		until = s.time(args[0])
	case "stall":
		until = s.time(args[0])
		n.Stall(until.Sub(n.Now))
	case "clock":
		n.Now = s.time(args[0])
		until = n.Now
	case "crash":
		n.Crash()
	case "stop":
		n.Stop()
	case "takes":
		d, err := schedule.ParseDuration(args[1])
		s.must(err)
		s.durations[args[0]] = d
		s.behaviors[args[0]] = strings.Join(args[2:], "")
	case "do":
		n.Do(s.parseCommand(args))
	case "lead":
		s.takeOver(s.config(args[0]), args[1:])
	case "nodes":
		s.setMembers(args)
	case "claim", "confirm", "lapse", "report":
		s.reportFromNode(command, args)
	case "plugin":
		s.actAsPlugin(args)
	case "rerun":
		s.rerun(args[0], args[1:])
	case "health":
		s.printHealth(args[0])
	case "state":
		s.printLine(string(s.view(args[0]).State))
	case "paging":
		s.setPaging(args)
	case "batch":
		s.editTriggers(args)
	case "rows":
		s.printRows(args[0])
	case "backup":
		s.backup = s.store.Clone()
	case "restore":
		n.Crash()
		s.store = s.backup
		n.Store = s.store
		s.markRestored()
	case "notes":
		s.notes = true
	case "alerts":
		s.alerts = true
	case "waiting":
		s.printWaiting()
	case "status":
		s.printAlertStatus()
	case "notice":
		s.addNotice(args)
	case "orphans":
		for _, o := range n.Answer(model.Query{Overview: true}).Overview.Orphans {
			s.printLine(o.Job+":", o.Summary()+";", o.Error)
		}
	case "history":
		s.printHistory()
	case "closed":
		for _, position := range must(s.store.Load(s.Context())).Positions {
			s.printLine(position.Job, "has", model.Plural(int64(len(position.Closed)), "closed range"))
		}
	case "joins":
		s.printLine(model.Plural(int64(len(must(s.store.ListJoins(s.Context(), model.JoinKey{}, 1000)))), "row"))
	case "crash-before-joins":
		s.crashBeforeJoins(s.time(args[0]))
		until = n.Now
	case "horizon":
		s.printLine(short(n.Horizon()))
	default:
		s.Fatalf("unknown command %q", command)
	}
	s.must(n.RunUntil(s.Context(), until))
}

func (s *scenario) crashBeforeJoins(at time.Time) {
	s.node.Stall(at.Sub(s.node.Now))
	for range 10 {
		s.must(s.node.Step(s.Context()))
		if rows := must(s.store.DueJoins(s.Context(), at, 1)); len(rows) > 0 && rows[0].Arrival != nil {
			s.node.Crash()
			return
		}
	}
	s.Fatal("no outcome was stored for a join")
}

func (s *scenario) markRestored() {
	epoch, err := s.store.Lead(s.Context())
	s.must(err)
	snapshot, err := s.store.Load(s.Context())
	s.must(err)
	snapshot.Ledger.Restored = true
	s.must(s.store.Commit(s.Context(), epoch, &model.Changes{Ledger: snapshot.Ledger}))
}

func (s *scenario) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scenario) config(name string) *config.Config {
	i := slices.IndexFunc(s.files, func(f txtar.File) bool { return f.Name == name })
	if i < 0 {
		s.Fatalf("no file %s", name)
	}
	content := s.files[i].Data
	if !strings.Contains(string(content), "scheduler:") {
		content = slices.Concat(content, []byte("scheduler: {timezone: UTC}\n"))
	}
	cfg, err := config.Parse(&config.Source{Abs: "/" + name, Files: []config.File{{Name: name, Content: content}}, ReadAt: s.node.Now})
	s.must(err)
	return cfg
}

func (s *scenario) time(text string) time.Time {
	if !strings.Contains(text, "T") {
		text = firstDay + "T" + text
	}
	t, err := schedule.ParseTime(text, time.UTC, time.Time{})
	s.must(err)
	return t
}

func short(t time.Time) string {
	return strings.TrimPrefix(t.Format("2006-01-02T15:04:05.999"), firstDay+"T")
}

func (s *scenario) printLine(words ...string) {
	fmt.Fprintln(&s.out, " ", strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " "))
}

func (s *scenario) printBatch(batch *core.Batch) {
	for _, e := range batch.Events {
		routine := e.Kind == event.ConfigLoaded || e.Kind == event.SchedulerStarted || e.Kind == event.RunSucceeded && e.Took == 0
		first := (e.Kind == event.JobAdded || e.Kind == event.TriggerAdded) && batch.Changes.Ledger.Commit == 1 && e.Count == 0
		if routine || first {
			continue
		}
		words := []string{short(e.Time), string(e.Kind), event.Subject(e.Job, e.Partition)}
		if e.Trigger != "" && (e.Kind == event.TriggerAdded || e.Kind == event.TriggerRemoved) {
			words = append(words, "("+e.Trigger+")")
		}
		if e.Attempt > 1 {
			words = append(words, fmt.Sprint("#", e.Attempt))
		}
		if e.Kind == event.RunRetrying {
			words = append(words, "in", e.Took.String())
		}
		if !e.ScheduledAt.IsZero() && !e.ScheduledAt.Equal(e.Time) {
			words = append(words, "for", short(e.ScheduledAt))
		}
		words = append(words, times(e.Count), string(e.Reason))
		if s.notes && e.Note != "" && e.Kind != event.TriggerAdded {
			words = append(words, "-", e.Summary())
		}
		s.printLine(words...)
	}
	s.printMessages(batch)
	s.replies = batch.Replies
	s.printListenerEvents(batch)
	for _, reply := range batch.Replies {
		if reply.Refusal != nil {
			s.printLine("refused:", reply.Refusal.Message)
		} else if !reply.Changed {
			s.printLine("nothing to do")
		}
		if reply.StillPaused != nil {
			s.printLine("still paused:", strings.Join(reply.StillPaused, ", "))
		}
	}
}

func times(count int64) string {
	if count <= 1 {
		return ""
	}
	return fmt.Sprint("x", count)
}

func (s *scenario) printHistory() {
	records, err := s.node.Store.Runs(s.Context(), store.RunFilter{})
	s.must(err)
	slices.SortFunc(records, func(a, b model.Run) int { return cmp.Compare(a.ID, b.ID) })
	for _, r := range records {
		results := ""
		if r.Detail != nil && r.Detail.Results != nil {
			results = string(must(json.Marshal(r.Detail.Results)))
		}
		s.printLine(event.Subject(r.Job, r.Partition), short(r.ScheduledAt), times(r.Count), string(r.Status), string(r.Reason), r.Error, results)
	}
}
