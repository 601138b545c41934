package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/internal/importer/quartzdb"
)

// maxFileTriggers keeps a jobs file well within the limits of a config.
const maxFileTriggers = 100_000

const serialisedDataNote = "its data is a serialised Java object, which is left out"

// quartzDBFile builds a jobs file from Quartz's tables.
type quartzDBFile struct {
	*conversion
	reader *quartzDBReader
	byKey  map[quartzdb.Key]*storedJob
	// triggerCount counts the triggers in the file.
	triggerCount int
}

// storedJob is a job of the file, with the triggers that have been read so far.
type storedJob struct {
	*node
	dataKeys       *dataKeys
	active, paused []*node
}

// QuartzDBFile converts a scheduler's tables to a jobs file. If withTriggers is false, the file has no
// triggers, and each job declares the inputs that the triggers of [QuartzDBBatches] need.
func QuartzDBFile(ctx context.Context, opts QuartzDBOptions, withTriggers bool) (yaml []byte, err error) {
	err = readQuartzDB(ctx, opts, func(r *quartzDBReader) error {
		f := &quartzDBFile{
			conversion: newConversion("quartz-db", Options{Now: opts.Now, Local: opts.Local}),
			reader:     r, byKey: map[quartzdb.Key]*storedJob{},
		}
		yaml, err = f.build(ctx, withTriggers)
		return err
	})
	return yaml, err
}

func (f *quartzDBFile) build(ctx context.Context, withTriggers bool) ([]byte, error) {
	visit := f.collectInputs
	if withTriggers {
		visit = f.addTrigger
		for _, note := range f.reader.schedulerNotes() {
			f.note(&f.root, 0, "%s", note)
		}
		f.flushWarnings("")
	}
	for _, job := range f.reader.Jobs {
		f.addJob(job)
	}
	if err := f.reader.snapshot.EachTrigger(ctx, visit); err != nil {
		return nil, err
	}
	for _, job := range f.reader.Jobs {
		f.finishJob(job.Key)
	}
	f.addCalendars()
	if len(f.problems) > 0 {
		return nil, errTooLargeForFile
	}
	out := write(f.document())
	err := f.verify(out)
	f.flushWarnings("")
	return out.Bytes(), err
}

var errTooLargeForFile = fmt.Errorf("the triggers do not fit in a jobs file, which can take %d of them and 64 MiB; "+
	"import the jobs with --no-triggers, and the triggers with --json", maxFileTriggers)

// flushWarnings reports the warnings that were added since the last call. Each gets the prefix.
func (f *quartzDBFile) flushWarnings(prefix string) {
	for _, warning := range f.warnings {
		f.reader.Warn(prefix + warning.Cause)
	}
	f.warnings = nil
}

func (f *quartzDBFile) addJob(stored quartzdb.Job) {
	defer f.flushWarnings(fmt.Sprintf("job %q: ", stored.Key))
	group, name, renamed := convertKey(stored.Key)
	if err := checkKeyLength(group, name); err != nil {
		f.reader.Warn(fmt.Sprintf("job %q: it is left out, because %v", stored.Key, err))
		return
	}
	job := &storedJob{node: &node{multiline: true}, dataKeys: newDataKeys()}
	f.byKey[stored.Key] = job
	f.jobs = append(f.jobs, job.node)
	setKey(job.node, group, name)
	if renamed {
		f.note(job.node, 0, "%s", renamedNote)
	}
	if stored.Description != "" {
		// Only a variable has a meaning in a description.
		job.set("description", text(strings.ReplaceAll(stored.Description, "${var:", "$${var:")))
	}
	f.setPlaceholderCommand(job.node, 0, stored.Class)
	f.setStoredData(job.node, stored.Data, job.dataKeys)
	if stored.UpdatesData {
		f.note(job.node, 0, "a run cannot change its data; keep the values that change in the job's state")
	}
	if stored.NonConcurrent {
		job.set("overlap", bareWord("wait"))
	} else {
		job.set("overlap", bareWord("allow"))
	}
	if stored.RequestsRecovery {
		job.set("recover", bareWord("true"))
	}
}

func setKey(n *node, group, name string) {
	n.set("name", text(name))
	if group != "" {
		n.set("group", text(group))
	}
}

func (f *quartzDBFile) setStoredData(n *node, column []byte, keys *dataKeys) {
	entries, readable := parseJobData(column)
	if !readable {
		f.todo(n, 0, serialisedDataNote+"; write its values under data")
	}
	f.setData(n, entries, keys)
}

// collectInputs records the inputs and the calendar that a trigger needs, without adding it to the file.
func (f *quartzDBFile) collectInputs(stored *quartzdb.Trigger) error {
	entries, _ := parseJobData(stored.Data) // The import of the triggers reports unreadable data.
	f.reader.inputsOf(stored.Job).convert(entries)
	if stored.Calendar != "" {
		f.reader.calendar(stored.Calendar)
	}
	return nil
}

func (f *quartzDBFile) addTrigger(stored *quartzdb.Trigger) error {
	t, err := f.reader.convertNamedTrigger(stored)
	job := f.byKey[stored.Job]
	if err == nil && job == nil {
		err = fmt.Errorf("its job %q is missing", stored.Job)
	}
	if err != nil {
		f.reader.warnLeftOut(stored.Key, err)
		return nil
	}
	f.triggerCount++
	if f.triggerCount > maxFileTriggers || !f.addSize(0, len(stored.Data)) {
		return errTooLargeForFile
	}
	if t.isLate() && t.spec.At != "" && t.spec.Misfire != "skip" && !t.spec.Paused {
		t.spec.At = "now"
		t.note("its time has passed, so it runs when it is first loaded")
	} else if t.isLate() && t.spec.Misfire != "skip" {
		t.note(lateTimesNote)
	}
	out := t.node()
	for _, note := range t.notes {
		f.note(out, 0, "%s", note)
	}
	f.setStoredData(out, stored.Data, job.dataKeys)
	for _, warning := range f.warnings {
		f.reader.warnAbout(stored.Key, warning.Cause)
	}
	f.warnings = nil
	if t.spec.Paused {
		job.paused = append(job.paused, out)
	} else {
		job.active = append(job.active, out)
	}
	return nil
}

// node returns the trigger as an item of a job's triggers, without its data.
func (t *quartzRow) node() *node {
	out := new(node)
	out.comment(commentLines(t.Description)...)
	group, name, _ := convertKey(t.Key)
	setKey(out, group, name)
	s := &t.spec
	if s.Every != "" {
		out.set("every", bareWord(s.Every))
	}
	for _, field := range [][2]string{
		{"cron", s.Cron}, {"at", s.At}, {"between", s.Between}, {"start", s.Start}, {"end", s.End},
		{"timezone", s.Timezone}, {"misfire", s.Misfire}, {"exclude", s.Exclude},
	} {
		if key, value := field[0], field[1]; value != "" {
			out.set(key, text(value))
		}
	}
	if s.Days != nil {
		out.set("days", literals(s.Days...))
	}
	if s.Times > 0 {
		out.set("times", number(s.Times))
	}
	if s.Priority != nil {
		out.set("priority", number(int64(*s.Priority)))
	}
	return out
}

// finishJob adds a job's inputs or its triggers.
func (f *quartzDBFile) finishJob(key quartzdb.Key) {
	defer f.flushWarnings(fmt.Sprintf("job %q: ", key))
	job := f.byKey[key]
	if job == nil {
		return
	}
	if inputs := f.reader.inputsOf(key); len(inputs.bySource) > 0 {
		f.setInputs(job, inputs)
	}
	switch {
	case len(job.active) > 0:
		triggers := job.set("triggers", listOf(job.active...))
		if len(job.paused) > 0 {
			f.note(triggers, 0, "a jobs file cannot pause one trigger of a job, so each paused trigger is written as a comment; --json imports them as paused")
			job.active[0].comments = append(commentedOut(job.paused), job.active[0].comments...)
		}
	case len(job.paused) > 0:
		job.set("paused", bareWord("true"))
		job.set("triggers", listOf(job.paused...))
	}
}

func (f *quartzDBFile) setInputs(job *storedJob, inputs *inputNames) {
	declared := job.set("inputs", literals(slices.Sorted(maps.Values(inputs.bySource))...))
	for _, key := range slices.Sorted(maps.Keys(inputs.bySource)) {
		name := inputs.bySource[key]
		if name != key {
			f.note(declared, 0, "the triggers' data key %.80q is the input %s", key, name)
		}
		if _, inData := job.dataKeys.bySource[key]; inData {
			f.todo(declared, 0, "the input %s does not replace the job's data key %.80q; the job must use the input when it is not empty", name, key)
		}
	}
}

// commentedOut returns list items as comment lines.
func commentedOut(items []*node) (lines []string) {
	for _, item := range items {
		var w writer
		w.comments("", item.comments)
		w.value("-", "  ", item)
		for line := range strings.Lines(w.String()) {
			lines = append(lines, "# "+strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// addCalendars adds an empty calendar for the user to complete, for each one that Quartz has or that a trigger names.
func (f *quartzDBFile) addCalendars() {
	for _, name := range f.reader.Calendars {
		f.reader.calendar(name)
	}
	for _, name := range slices.Sorted(maps.Keys(f.reader.calendars)) {
		calendar := f.root.ensure("calendars").set(name, new(node))
		calendar.set("dates", listOf())
		f.todo(calendar, 0, "the calendar %q is a serialised Java object; until its dates are listed here, it excludes nothing", name)
	}
}
