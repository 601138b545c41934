package core_test

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// Whether an added trigger is paged must not change what runs.
func TestPagedTriggersRunLikeOthers(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	compared := 0
	for _, path := range paths {
		archive := must(txtar.ParseFile(path))
		if !bytes.Contains(archive.Comment, []byte("do add-trigger")) || bytes.Contains(archive.Comment, []byte("\npaging ")) {
			continue
		}
		compared++
		unpaged := startsIn(archive.Comment)
		archive.Comment = append([]byte("paging 0 2\n"), archive.Comment...)
		if d := diff.Diff("unpaged", unpaged, "paged", startsIn(play(t, archive))); d != nil {
			t.Errorf("%s: %s", path, d)
		}
	}
	if compared == 0 {
		t.Fatal("no scenario adds a trigger")
	}
}

func startsIn(transcript []byte) []byte {
	starts := slices.DeleteFunc(slices.Collect(strings.Lines(string(transcript))), func(line string) bool { return !strings.Contains(line, " run.started ") })
	slices.Sort(starts)
	return []byte(strings.Join(starts, ""))
}

func (s *scenario) setPaging(args []string) {
	s.node.Paging = core.PagingLimits{UnpagedTriggers: cmp.Or(must(strconv.Atoi(args[0])), -1), PageSize: must(strconv.Atoi(args[1]))}
}

// editTriggers sends the commands, which are separated by "+", as one batch.
func (s *scenario) editTriggers(args []string) {
	batch := model.Command{Verb: model.DoEditTriggers}
	for edit := range strings.SplitSeq(strings.Join(args, " "), " + ") {
		batch.Edits = append(batch.Edits, s.parseCommand(strings.Fields(edit)))
	}
	s.node.Do(batch)
}

// view returns the view of JOB, or of JOB[PARTITION].
func (s *scenario) view(subject string) model.JobView {
	job, partition, _ := strings.Cut(strings.TrimSuffix(subject, "]"), "[")
	answer := must(s.node.Ask(s.Context(), model.Query{Job: job, Partition: partition}))
	if answer.Refusal != nil {
		s.printLine("refused:", answer.Refusal.Message)
		return model.JobView{}
	}
	return answer.Jobs[0]
}

// printRows shows the job's stored partitions and paged triggers, with the time at which each must be in memory again.
func (s *scenario) printRows(job string) {
	wakes := func(paging *model.Paging) string {
		switch {
		case paging == nil:
			return "stays in memory"
		case paging.WakeAt.IsZero():
			return "never wakes"
		}
		return "wakes at " + short(paging.WakeAt)
	}
	for _, p := range must(s.store.ListPartitions(s.Context(), store.PartitionFilter{Job: job})) {
		s.printLine(event.Subject(model.SplitPartitionKey(p.Key)), wakes(p.Paging))
	}
	for _, t := range must(s.store.ListTriggers(s.Context(), store.TriggerFilter{Job: job})) {
		s.printLine(event.Subject(job, t.Partition)+":"+t.Name, wakes(t.Paging))
	}
	if rows := s.view(job).Rows; rows != nil {
		s.printLine(fmt.Sprintf("partitions %+v", rows.Partitions))
		if rows.Triggers != (model.TriggerTotals{}) {
			s.printLine(fmt.Sprintf("triggers %+v", rows.Triggers))
		}
	}
}
