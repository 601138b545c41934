package importer

import (
	"cmp"
	"slices"
)

// quartzKey identifies a job or a trigger. Quartz's default group is the empty one.
type quartzKey struct{ group, name string }

func (c *conversion) keyOf(e *element, prefix string) quartzKey {
	key := quartzKey{e.get(prefix + "group").text, c.required(e, prefix+"name").text}
	if key.group == "DEFAULT" {
		key.group = ""
	}
	return key
}

// quartzReader converts a job_scheduling_data file.
type quartzReader struct {
	*conversion
	byKey map[quartzKey]*quartzJob
	// calendars maps each Quartz calendar's name to its name in the output.
	calendars     map[string]string
	calendarNames nameSet
}

type quartzJob struct {
	*node
	triggers []*node
	names    nameSet
	dataKeys *dataKeys
}

func (c *conversion) readQuartz(text string) {
	if c.Properties != nil {
		c.readProperties(*c.Properties)
	}
	file := c.readXML(text)
	if file == nil {
		return
	}
	root := file.get("job-scheduling-data")
	// .NET's configuration section is also named quartz. It holds <add> elements.
	if old := file.get("quartz"); !root.visited && old.visited && len(old.all("add")) == 0 {
		c.reject(old.line, "this file is in the old Quartz 1.x format, with <quartz> at its root, which import does not read",
			"convert it to the <job-scheduling-data> format of Quartz 1.8 and later, or write its jobs by hand as the manual's Coming from Quartz page shows")
		return
	}
	if !root.visited {
		c.reject(1, "the file has no <job-scheduling-data> at its root", "give import quartz the file that Quartz's XML plugin loads, often quartz_data.xml or quartz_jobs.xml")
		return
	}
	c.root.comments = slices.Concat(file.comments, root.comments, c.root.comments)
	keepFirst := c.readDirectives(root)

	q := &quartzReader{conversion: c, byKey: map[quartzKey]*quartzJob{}, calendars: map[string]string{}, calendarNames: nameSet{}}
	var jobs, triggers []*element
	for _, schedule := range root.all("schedule") {
		c.root.comment(schedule.comments...)
		jobs = append(jobs, schedule.all("job")...)
		for _, holder := range schedule.all("trigger") {
			if trigger := holder.get("cron", "simple", "calendar-interval"); trigger.visited {
				trigger.comments = slices.Concat(holder.comments, trigger.comments)
				triggers = append(triggers, trigger)
			}
		}
	}
	for _, job := range q.unique(jobs, keepFirst) {
		q.readJob(job)
	}
	for _, trigger := range q.unique(triggers, keepFirst) {
		q.readTrigger(trigger)
	}
	for _, job := range q.byKey {
		if len(job.triggers) > 0 {
			job.set("triggers", listOf(job.triggers...))
		}
	}
	if file.text != "" {
		c.note(&c.root, root.line, "the text outside <%s> is left out", root.name)
	}
	c.noteUnread(&c.root, file)
}

// readDirectives adds a note for each loader directive. It reports whether Quartz would keep the first
// of two items that have the same key.
func (c *conversion) readDirectives(root *element) (keepFirst bool) {
	for _, block := range slices.Concat(root.all("pre-processing-commands"), root.all("processing-directives")) {
		c.root.comment(block.allComments()...)
		for _, directive := range block.children {
			c.note(&c.root, directive.line, "<%s> is left out, because it is a directive for Quartz's loader", directive.name)
			if directive.name == "overwrite-existing-data" && directive.text != "" {
				keepFirst = !c.boolean(directive)
			}
		}
		block.discard()
	}
	return keepFirst
}

// unique keeps one job or trigger for each key: the first if keepFirst is set, and otherwise the last.
func (q *quartzReader) unique(elements []*element, keepFirst bool) []*element {
	kept := map[quartzKey]*element{}
	for _, e := range elements {
		if key := q.keyOf(e, ""); kept[key] == nil || !keepFirst {
			kept[key] = e
		}
	}
	return slices.DeleteFunc(elements, func(e *element) bool {
		key := q.keyOf(e, "")
		if kept[key] != e {
			q.note(&q.root, e.line, "%q is left out, because Quartz uses the one on line %d, which has the same name", key.name, kept[key].line)
			e.discard()
		}
		return kept[key] != e
	})
}

func (q *quartzReader) addJob(line int, key quartzKey) *quartzJob {
	job := &quartzJob{node: q.newJob(line, key.group, key.name), names: nameSet{}, dataKeys: newDataKeys()}
	q.byKey[key] = job
	return job
}

func (q *quartzReader) readJob(e *element) {
	job := q.addJob(e.line, q.keyOf(e, ""))
	job.comments = append(e.allComments(), job.comments...)
	if description := e.get("description").text; description != "" {
		job.set("description", text(description))
	}
	class := q.required(e, "job-class", "job-type")
	q.setPlaceholderCommand(job.node, class.line, class.text)
	q.readData(job.node, e, job.dataKeys)
	q.allowOverlap(job, e.line)
	if q.boolean(e.get("recover")) {
		job.set("recover", bareWord("true"))
	}
	if durable := e.get("durability", "durable"); !q.boolean(durable) && durable.text != "" {
		q.noteOnce(durable.line, "every job is durable in Sidereal: it stays until you remove it from the file")
	}
	q.noteUnread(job.node, e)
}

// setPlaceholderCommand gives a job a command that fails, in place of its Java or .NET class.
func (c *conversion) setPlaceholderCommand(job *node, line int, class string) {
	command := job.set("command", failingCommand("give this job a command or a plugin in place of the class "+class))
	c.todo(command, line, "the class %s cannot run here; the job fails until it has a command or a plugin", class)
}

func (q *quartzReader) allowOverlap(job *quartzJob, line int) {
	job.set("overlap", bareWord("allow"))
	q.noteOnce(line, "runs of a job may overlap, as in Quartz; write overlap: wait for a class marked DisallowConcurrentExecution")
}

// jobOf returns a trigger's job. If the file does not define it, jobOf adds a placeholder.
func (q *quartzReader) jobOf(trigger *element) *quartzJob {
	key := q.keyOf(trigger, "job-")
	if job := q.byKey[key]; job != nil {
		return job
	}
	job := q.addJob(trigger.line, key)
	command := job.set("command", failingCommand("give this job a command or a plugin"))
	q.todo(command, trigger.line, "the file does not define the job %q, which fails until it has a command or a plugin", key.name)
	q.allowOverlap(job, trigger.line)
	return job
}

// calendar returns the output name of a calendar. At the first use, it adds an empty calendar for
// the user to complete.
func (q *quartzReader) calendar(e *element) string {
	if q.calendars[e.text] == "" {
		name := q.calendarNames.addUnique("", cmp.Or(safeName(e.text), "calendar"), "-")
		q.calendars[e.text] = name
		calendar := q.root.ensure("calendars").set(name, new(node))
		calendar.set("dates", listOf())
		q.todo(calendar, e.line, "the calendar %q is defined in code; until its dates are listed here, it excludes nothing", e.text)
	}
	return q.calendars[e.text]
}
