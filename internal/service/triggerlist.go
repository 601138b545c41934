package service

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/service/convert"
)

// These bound the work of one page of triggers. A page that reaches one of them ends early, and has a Next.
const (
	// maxListingCost counts the jobs and triggers that were visited, whether or not they were selected.
	maxListingCost = 2000
	// maxListingBytes counts the stored triggers that were read.
	maxListingBytes = 4 * model.PageBytes
	jobsPerQuery    = 50
)

// triggerListing builds a page of triggers. The scheduler supplies the jobs, with the triggers that are in memory.
// The store supplies the paged triggers.
//
// A page's Next is JOB:TRIGGER, or JOB if the page ends after all of that job's triggers.
type triggerListing struct {
	service   *Service
	query     client.TriggersQuery
	selection triggerSelection
	page      client.TriggerPage
	// cost and bytes are the work that has been done.
	cost, bytes int
}

// Triggers returns a page of triggers. The query must have a Limit.
func (s *Service) Triggers(ctx context.Context, q client.TriggersQuery) (client.TriggerPage, error) {
	if err := checkGlob(q.Match); err != nil {
		return client.TriggerPage{}, err
	}
	l := triggerListing{
		service: s, query: q, selection: triggerSelection{name: q.Trigger, match: q.Match, partition: q.Partition},
		page: client.TriggerPage{Triggers: []client.Trigger{}},
	}
	err := l.fill(ctx)
	return l.page, err
}

func checkGlob(glob string) error {
	if _, err := path.Match(glob, ""); err != nil {
		return Invalidf(`%q is not a valid glob; close each [ with ], and write \[ for a literal [`, glob)
	}
	return nil
}

func (l *triggerListing) fill(ctx context.Context) error {
	afterJob, afterName, withinJob := strings.Cut(l.query.After, ":")
	query := model.Query{
		List: true, Job: l.query.Job, Search: l.query.Search, Only: model.Condition(l.query.Only),
		After: afterJob, Limit: jobsPerQuery, NoTotal: true,
	}
	if withinJob {
		if err := l.continueJob(ctx, query, afterJob, afterName); err != nil {
			return err
		}
	}
	for l.page.Next == "" {
		answer, err := l.service.ask(ctx, query)
		if err != nil {
			return err
		}
		for i := 0; i < len(answer.Jobs) && l.page.Next == ""; i++ {
			job := &answer.Jobs[i]
			if err := l.addJob(ctx, job, "", answer.Now); err != nil {
				return err
			}
			if isLast := i == len(answer.Jobs)-1 && !answer.More; l.page.Next == "" && l.overBudget() && !isLast {
				l.page.Next = job.Key
			}
		}
		if !answer.More {
			break
		}
		query.After = nextPage(&answer)
	}
	return nil
}

// continueJob adds the rest of the job in which the previous page ended, if the query still selects it.
func (l *triggerListing) continueJob(ctx context.Context, query model.Query, key, afterName string) error {
	if query.Job != "" && !config.MatchGlob(query.Job, key) {
		return nil
	}
	query.Job = key
	query.After = ""
	query.Limit = 0
	answer, err := l.service.ask(ctx, query)
	if i := slices.IndexFunc(answer.Jobs, func(job model.JobView) bool { return job.Key == key }); i >= 0 && err == nil {
		return l.addJob(ctx, &answer.Jobs[i], afterName, answer.Now)
	}
	return err
}

func (l *triggerListing) overBudget() bool {
	return l.cost >= maxListingCost || l.bytes >= maxListingBytes
}

// addJob adds the job's selected triggers whose names are greater than afterName, until the page ends.
func (l *triggerListing) addJob(ctx context.Context, job *model.JobView, afterName string, now time.Time) error {
	l.cost += 1 + len(job.Triggers)
	inMemory := l.triggersInMemory(ctx, job, afterName)
	viewer := l.service.newRowViewer(job, now)
	scan := l.service.scanTriggers(job, l.selection, afterName)
	for {
		scanned, bytes := scan.scanned, scan.bytes
		rows, err := scan.next(ctx, l.rowsToRead())
		if err != nil {
			return err
		}
		l.cost += scan.scanned - scanned
		l.bytes += scan.bytes - bytes
		// A trigger in memory is added when the scan has passed its name.
		passed := len(inMemory)
		if i := slices.IndexFunc(inMemory, func(t client.Trigger) bool { return t.Trigger > scan.after }); i >= 0 && !scan.done {
			passed = i
		}
		triggers := slices.Clone(inMemory[:passed])
		inMemory = inMemory[passed:]
		for i := range rows[:min(len(rows), l.room()+1)] {
			triggers = append(triggers, withSpec(viewer.trigger(&rows[i]), rows[i].Added))
		}
		l.add(triggers)
		if l.page.Next != "" || scan.done {
			return nil
		}
		if l.overBudget() {
			l.page.Next = job.Key + ":" + scan.after
			return nil
		}
	}
}

func (l *triggerListing) room() int { return max(l.query.Limit-len(l.page.Triggers), 0) }

// rowsToRead returns how many rows the page needs. One more shows whether there is another page.
func (l *triggerListing) rowsToRead() int {
	if match := l.selection.match; match != "" && match != l.selection.prefix()+"*" {
		return max(maxListingCost-l.cost, firstScanRows) // The store cannot tell which rows match.
	}
	return max(l.room()+1, firstScanRows)
}

// triggersInMemory returns the selected triggers of the job's view, sorted by name.
func (l *triggerListing) triggersInMemory(ctx context.Context, job *model.JobView, afterName string) []client.Trigger {
	selected := *job
	selected.Triggers = slices.DeleteFunc(slices.Clone(job.Triggers), func(t model.TriggerView) bool {
		return t.Label <= afterName || !l.selection.matches(t.Label, t.Partition)
	})
	specs := map[string]*config.TriggerSpec{}
	for i := range selected.Triggers {
		if t := &selected.Triggers[i]; t.Added != nil && (t.RemovedAt.IsZero() || t.Orphaned != "") {
			specs[t.Label] = t.Added
		}
	}
	converted := convert.Jobs([]model.JobView{selected})
	l.service.tryAddFailureCauses(ctx, converted)
	triggers := converted[0].Triggers
	for i, t := range triggers {
		if t.Added {
			triggers[i] = withSpec(t, specs[t.Trigger])
		}
	}
	slices.SortStableFunc(triggers, compareNames)
	return triggers
}

func compareNames(a, b client.Trigger) int { return cmp.Compare(a.Trigger, b.Trigger) }

func withSpec(t client.Trigger, spec *config.TriggerSpec) client.Trigger {
	t.Spec = &client.NewTrigger{Job: t.Job, TriggerSpec: client.TriggerSpec(*spec)}
	return t
}

// add adds one job's triggers to the page, and sets Next if they do not all fit. Unnamed triggers can have the same
// label. They stay on one page, because Next could not tell them apart.
func (l *triggerListing) add(triggers []client.Trigger) {
	slices.SortStableFunc(triggers, compareNames)
	for i := range triggers {
		t := &triggers[i]
		if count := len(l.page.Triggers); count > 0 && count >= l.query.Limit {
			if last := &l.page.Triggers[count-1]; last.Job != t.Job || last.Trigger != t.Trigger {
				l.page.Next = last.Job + ":" + last.Trigger
				return
			}
		}
		l.page.Triggers = append(l.page.Triggers, *t)
	}
}
