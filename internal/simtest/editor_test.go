package simtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
)

// editor makes random edits to a jobs file.
type editor struct {
	random  *rand.Rand
	current draft
	// schedules is what triggers choose from. It is short, so edits keep
	// coming back to schedules that a job had before, or that coincide.
	schedules []string
	// favourite is the partitioning that jobs get most often, so that they are often partitioned the same way.
	favourite string
	// staysRenamed has the jobs that may not get their original key back, because the core may have forgotten the rename.
	staysRenamed map[string]bool
}

// draft is a jobs file. Edits make a new one, so that an edit can be reverted.
type draft struct {
	pools [2]int
	// lockMax is the max of the limit named lock, minus 1.
	lockMax int
	// ratePeriod is the period of the rate of the limit named api, in seconds. It is at least 3.
	ratePeriod int
	jobs       []draftJob
	// chained makes the second job follow the first.
	chained bool
	// join is the after key of the third job, with a verb for each of the first two jobs' keys. It may be empty.
	join string
	// history is the line with that key, if there is one.
	history string
}

type draftJob struct {
	name                  string
	renamed               bool
	pool                  int
	options, partitioning string
	triggers              []draftTrigger
}

func (j *draftJob) key() string {
	if j.renamed {
		return j.name + renamedSuffix
	}
	return j.name
}

// renamedFrom is empty under the original key, since reverting a rename needs no renamed_from.
func (j *draftJob) renamedFrom() string {
	if j.renamed {
		return "renamed_from: " + j.name + ", "
	}
	return ""
}

type draftTrigger struct {
	// id picks the schedule. It is unique in the job, and is the name if there is one.
	id                int
	named             bool
	schedule, options string
}

func newEditor(random *rand.Rand, start time.Time) *editor {
	hour := start.Truncate(time.Hour)
	in := func(d time.Duration) string { return hour.Add(d).Format(time.RFC3339Nano) }
	e := &editor{random: random, staysRenamed: map[string]bool{}, current: draft{pools: [2]int{2, 1}, chained: random.IntN(3) > 0}, schedules: []string{
		`cron: "* * * * *"`,
		`cron: "*/2 * * * *"`,
		`cron: "*/10 * * * *", jitter: 3m`,
		`cron: "0 30 2 * * ?"`,
		`cron: "*/5 * * * *", times: 30`,
		`cron: "*/3 * * * *", exclude: breaks`,
		`cron: "15,45 * * * *", exclude: sunday, on_excluded: earlier`,
		`cron: "20 * * * *", exclude: sunday, on_excluded: later`,
		`every: 90s`,
		`every: 7m, start: now, times: 20`,
		`every: 4m, start: ` + in(0),
		`every: 6m, start: ` + in(time.Hour) + `, end: ` + in(6*time.Hour),
		`every: 20m, between: "21:00-23:40"`,
		`every: 1 day, start: +10m`,
		`every: 100s, from: finish`,
		`every: 4m, from: finish, start: now, times: 25, exclude: [breaks, sunday]`,
		`at: +5m`,
		`at: ` + in(3*time.Hour+time.Millisecond),
		`at: startup`,
	}}
	e.current.ratePeriod = 20 * random.IntN(2)
	e.favourite = e.partitioning()
	e.current.join = e.join()
	e.current.history = e.pick("", "", "", "history: {keep: 2h}\n")
	for range 3 + random.IntN(4) {
		e.addJob()
	}
	return e
}

func (e *editor) edit() {
	d := &e.current
	d.jobs = slices.Clone(d.jobs)
	if len(d.jobs) == 0 {
		e.addJob()
		return
	}
	i := e.random.IntN(len(d.jobs))
	j := &d.jobs[i]
	j.triggers = slices.Clone(j.triggers)
	k := e.random.IntN(len(j.triggers))
	switch e.random.IntN(19) {
	case 18:
		d.join = e.join()
	case 15, 16, 17:
		j.partitioning = e.partitioning()
	case 13, 14:
		j.renamed = !j.renamed || e.staysRenamed[j.name]
		e.staysRenamed[j.name] = d.history != ""
	case 11, 12:
		j.options = e.options()
	case 0, 1:
		e.addJob()
	case 2:
		d.jobs = slices.Delete(d.jobs, i, i+1)
	case 3:
		d.jobs = d.jobs[:i] // The file was only partly saved.
	case 4:
		slices.Reverse(j.triggers)
		slices.Reverse(d.jobs)
	case 5:
		d.pools[e.random.IntN(2)], j.pool = 1+e.random.IntN(3), e.random.IntN(2)
		d.lockMax = e.random.IntN(2)
	case 6:
		j.triggers[k].named = !j.triggers[k].named
	case 7:
		e.addTrigger(j)
	default:
		e.addTrigger(j)
		j.triggers = slices.Delete(j.triggers, k, k+1)
	}
}

func (e *editor) addJob() {
	j := draftJob{name: fmt.Sprint("job", e.random.IntN(8)), pool: e.random.IntN(2), options: e.options(), partitioning: e.partitioning()}
	if slices.ContainsFunc(e.current.jobs, func(other draftJob) bool { return other.name == j.name }) {
		return
	}
	j.renamed = e.staysRenamed[j.name]
	for range 1 + e.random.IntN(2) {
		e.addTrigger(&j)
	}
	e.current.jobs = append(e.current.jobs, j)
}

// maxAttempts is the most that any job's retry key allows.
const maxAttempts = 3

func (e *editor) pick(options ...string) string { return options[e.random.IntN(len(options))] }

// The values of draftJob.partitioning, apart from for_each.
const (
	partitionBy = "partition_by: tenant, "
	eachNode    = "each_node: true, "
)

func (e *editor) partitioning() string {
	if e.random.IntN(3) == 0 {
		return e.favourite
	}
	forEach := "for_each: {tenant: [" + e.pick("a, b", "a, b", "b, a, c", "a") + "]}, "
	return e.pick("", "", "", forEach, partitionBy, partitionBy, eachNode)
}

// followsAllPartitions is a plain after trigger, which is a join only if its parent fans out.
const followsAllPartitions = "{job: %[1]s}"

func (e *editor) join() string {
	const both = "{all: [%[1]s, %[2]s]"
	return e.pick("", followsAllPartitions, both+"}", both+"}", both+"}", both+", within: 12m}")
}

// hasJoin reports whether the first three jobs have partitions that allow the draft's join.
func (d draft) hasJoin() bool {
	if d.join == "" || len(d.jobs) < 3 {
		return false
	}
	follower := &d.jobs[2]
	if d.join == followsAllPartitions {
		return d.jobs[0].fansOut() && !d.jobs[0].partitionedLike(follower)
	}
	perPartition := d.jobs[0].partitionedLike(follower) || d.jobs[1].partitionedLike(follower)
	return !slices.ContainsFunc(d.jobs[:2], func(parent draftJob) bool {
		if parent.partitionedLike(follower) {
			return parent.lacksPartitionsOf(follower)
		}
		return parent.partitioning == partitionBy || perPartition && (parent.fansOut() || follower.partitioning == partitionBy)
	})
}

func (j *draftJob) fansOut() bool { return j.partitioning != "" && j.partitioning != partitionBy }

func (j *draftJob) partitionedLike(other *draftJob) bool {
	return j.partitioning != "" && other.partitioning != "" && (j.partitioning == eachNode) == (other.partitioning == eachNode)
}

func (j *draftJob) lacksPartitionsOf(other *draftJob) bool {
	if j.partitioning == eachNode {
		return strings.Contains(j.options, "run_on") && !strings.Contains(other.options, "run_on")
	}
	return j.fansOut() && other.fansOut() && strings.Count(j.partitioning, ",") < strings.Count(other.partitioning, ",")
}

func (e *editor) limits() string {
	return e.pick("", "", "", "limits: [lock], ", "limits: [api], ", "limits: [lock, api], ")
}

func (e *editor) options() string {
	pick := e.pick
	return pick("", "", "overlap: skip, ", "overlap: allow, ", "overlap: replace, ") +
		pick("", fmt.Sprintf("retry: {attempts: %d, delay: 20s}, ", maxAttempts)) +
		pick("", "recover: true, ") + pick("", "expect_success_within: 20m, ") +
		e.limits() + pick("", "", "run_on: {role: web}, ")
}

func (e *editor) addTrigger(j *draftJob) {
	for _, id := range e.random.Perm(len(e.schedules)) {
		if slices.ContainsFunc(j.triggers, func(t draftTrigger) bool { return t.id == id }) {
			continue
		}
		policies := []string{"smart", "fire-once", "skip", "fire-all"}
		if s := e.schedules[id]; strings.Contains(s, "from: finish") {
			policies = []string{"smart", "fire-once", "skip"}
		} else if strings.HasPrefix(s, "every") && !strings.Contains(s, "day") && !strings.Contains(s, "between") {
			policies = append(policies, "now-existing-count", "now-remaining-count")
		}
		j.triggers = append(j.triggers, draftTrigger{
			id: id, named: e.random.IntN(2) == 0, schedule: e.schedules[id],
			options: fmt.Sprintf("misfire: %s, priority: %d", policies[e.random.IntN(len(policies))], 4+e.random.IntN(3)),
		})
		return
	}
}

func (d draft) yaml() string {
	var b strings.Builder
	b.WriteString(d.history)
	fmt.Fprintf(&b, `scheduler: {timezone: Europe/Berlin, misfire_threshold: 3m}
calendars:
  breaks: {cron: ["* 20-39 * * * ?"]}
  sunday: {weekdays: [sun]}
thread_pools: {pool0: {size: %d}, pool1: {size: %d}}
limits: {lock: %d, api: {max: 2, rate: 2/%ds}}
listeners:
  - {name: alert, events: [run.failed, run.interrupted], command: work, retry: {attempts: 2}}
  - {name: guard, veto: true, match: {job: "job[01]*"}, command: work}
jobs: [
`, d.pools[0], d.pools[1], d.lockMax+1, max(d.ratePeriod, 3))
	for i, j := range d.jobs {
		fmt.Fprintf(&b, "  {name: %s, pool: pool%d, command: work, inputs: [doc, tenant, version], %striggers: [\n", j.key(), j.pool, j.renamedFrom()+j.options+j.partitioning)
		if i == 1 && d.chained {
			fmt.Fprintf(&b, "    {after: {job: %s, status: [succeeded, failed]}},\n", d.jobs[0].key())
		}
		if i < 2 && d.hasJoin() {
			b.WriteString("    {name: shared, cron: \"*/15 * * * *\"},\n") // The parents of a join need times in common.
		}
		if i == 2 && d.hasJoin() {
			fmt.Fprintf(&b, "    {name: "+joinName+", after: "+d.join+"},\n", d.jobs[0].key(), d.jobs[1].key())
		}
		for _, t := range j.triggers {
			name := ""
			if t.named {
				name = fmt.Sprintf("name: t%d, ", t.id)
			}
			if t.id%3 == 0 {
				name += fmt.Sprintf("data: {tenant: %d}, ", t.id)
			}
			fmt.Fprintf(&b, "    {%s%s, %s},\n", name, t.schedule, t.options)
		}
		b.WriteString("  ]},\n")
	}
	return b.String() + "  ]\n"
}

func mustParse(yaml string) *config.Config {
	cfg, err := config.Parse(&config.Source{Path: "jobs.yaml", Abs: "/jobs.yaml", Files: []config.File{{Name: "jobs.yaml", Content: []byte(yaml)}}})
	if err != nil {
		panic(fmt.Sprintf("%v in:\n%s", err, yaml))
	}
	return cfg
}
