package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
)

// manifests is a file of Kubernetes documents being read.
type manifests struct {
	*conversion
	// offset and comments are those of the present document. Jobs take the comments in turn.
	offset   int
	comments []config.Comment
	// variables names the scheduler's variable that stands for each secret and the like.
	variables map[string]string
	taken     names
	deadlines []deadline
}

// deadline is a job's startingDeadlineSeconds.
type deadline struct {
	misfire *node
	line    int
	limit   time.Duration
}

func (c *conversion) readManifests(text string) {
	documents, err := config.ReadDocuments(c.file, text)
	if problems, ok := errors.AsType[config.Problems](err); ok {
		c.problems = append(c.problems, problems...)
	}
	m := &manifests{conversion: c, variables: map[string]string{}, taken: names{}}
	for _, doc := range documents {
		m.offset, m.comments = doc.Offset, doc.Comments
		if doc.Root != nil {
			m.readObject(&object{Value: doc.Root, manifest: m, key: "a document", line: doc.Root.Pos.Line + doc.Offset}, math.MaxInt, "")
		}
	}
	lines := strings.Split(text, "\n")
	for i, p := range c.problems {
		if p.Pos.Line > 0 && p.Pos.Line <= len(lines) && strings.Contains(lines[p.Pos.Line-1], "{{") {
			c.problems[i].Remedy = "if this is a template, import what helm template makes of it"
		}
	}
	m.shareDeadline()
	c.unlimited()
}

var kindName = pattern(`^[A-Z][A-Za-z\d-]*$`)

// readObject reads a document or an item of a list, which ends before the given line.
func (m *manifests) readObject(o *object, end int, implied string) {
	switch kind := cmp.Or(o.get("kind").text(), implied); kind {
	case "CronJob":
		m.readCronJob(o, m.takeComments(end))
	case "List", "CronJobList":
		items := o.get("items").items()
		for i, item := range items {
			itemEnd := end
			if i+1 < len(items) {
				itemEnd = items[i+1].line
			}
			m.readObject(item, itemEnd, strings.TrimSuffix(kind, "List"))
		}
	case "":
		m.refuse(o.line, "this is not a Kubernetes object: it has no kind", "give it kind: CronJob, or remove it")
	default:
		if strings.EqualFold(kind, "CronJob") || !kindName().MatchString(kind) {
			m.refuse(o.get("kind").line, fmt.Sprintf("%.80q is not a kind of object", kind), "for a CronJob, write kind: CronJob")
		}
		m.takeComments(end)
		m.note(&m.top, o.line, "the %s %q is left out, as it is not a CronJob", kind, o.get("metadata", "name").text())
	}
}

func (m *manifests) takeComments(end int) (lines []string) {
	for ; len(m.comments) > 0 && m.comments[0].Line+m.offset < end; m.comments = m.comments[1:] {
		for line := range strings.Lines(m.comments[0].Text) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return trimBlank(lines)
}

func (m *manifests) readCronJob(o *object, comments []string) {
	meta, spec := o.get("metadata"), o.get("spec")
	name := cmp.Or(meta.get("name").text(), strings.TrimSuffix(meta.get("generateName").text(), "-"))
	if strings.TrimSpace(name) == "" {
		m.refuse(meta.line, "this CronJob has no name", "set metadata.name")
	}
	job := m.newJob(o.line, meta.get("namespace").text(), name)
	job.comments = append(comments, job.comments...)
	m.readSchedule(job, spec)
	jobSpec := spec.get("jobTemplate", "spec")
	m.readPod(job, jobSpec.get("template", "spec"))
	m.readPolicies(job, spec)
	m.readLimits(job, jobSpec)

	// These say how the cluster keeps the object, not what it does.
	o.get("apiVersion")
	o.get("status")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		meta.get(key)
	}
	if keys := o.unread(); len(keys) > 0 {
		m.note(job, o.line, "left out, with no equivalent here: %s", strings.Join(keys, ", "))
	}
}

func (m *manifests) readSchedule(job *node, spec *object) {
	source, zone := spec.get("schedule"), spec.get("timeZone")
	if source.missing() {
		m.refuse(source.line, "this CronJob has no schedule", "set spec.schedule")
		return
	}
	fields, zoneName, zoneLine := strings.Fields(source.text()), zone.text(), zone.line
	if len(fields) > 0 && (strings.HasPrefix(fields[0], "TZ=") || strings.HasPrefix(fields[0], "CRON_TZ=")) {
		_, zoneName, _ = strings.Cut(fields[0], "=")
		if zone.text() != "" && zone.text() != zoneName {
			m.note(job, zone.line, "timeZone is left out, since the zone in schedule overrides it")
		}
		fields, zoneLine = fields[1:], source.line
	}
	t, problem := kubernetes(fields)
	if problem != nil {
		m.refuse(source.line, problem.Cause, problem.Remedy)
	}
	m.schedule(job, source.line, t)
	if zoneName == "" {
		zoneName = "UTC"
		m.noteOnce(source.line, "a CronJob with no timeZone follows its controller's zone, which is taken to be UTC")
	}
	m.zone(zoneLine, zoneName)
	job.set("timezone", text(zoneName))
}

func (m *manifests) readPolicies(job *node, spec *object) {
	policy := spec.get("concurrencyPolicy")
	// Forbid does not drop the time that it withholds: the latest may start once the way is clear.
	overlap := map[string]string{"": "allow", "Allow": "allow", "Forbid": "wait", "Replace": "replace"}[policy.text()]
	if overlap == "" {
		m.refuse(policy.line, fmt.Sprintf("concurrencyPolicy is %.80q", policy.text()), "write Allow, Forbid or Replace")
	}
	job.set("overlap", word(overlap))
	if limit := spec.get("startingDeadlineSeconds"); !limit.missing() {
		m.deadlines = append(m.deadlines, deadline{job.set("misfire", word("skip")), limit.line, time.Duration(max(1, limit.count(0))) * time.Second})
	}
	if spec.get("suspend").isTrue() {
		job.set("paused", word("true"))
	}
}

// shareDeadline sets the one threshold so that no job misses a time that it would have run.
func (m *manifests) shareDeadline() {
	var longest time.Duration
	for _, d := range m.deadlines {
		longest = max(longest, d.limit)
	}
	for _, d := range m.deadlines {
		m.note(d.misfire, d.line, "the starting deadline of %s becomes misfire_threshold, which is %s for all jobs and counts from the oldest overdue time",
			elapsed(d.limit), elapsed(longest))
	}
	if longest > 0 {
		m.top.at("scheduler").set("misfire_threshold", word(elapsed(longest)))
	}
}

func (m *manifests) readLimits(job *node, spec *object) {
	const defaultBackoffLimit = 6
	retries := spec.get("backoffLimit").count(defaultBackoffLimit)
	if retries > 0 {
		retry := job.at("retry")
		retry.set("attempts", number(min(retries+1, math.MaxInt32)))
		retry.set("delay", word("10s"))
		retry.set("multiplier", number(2))
		retry.set("max_delay", word("6m"))
		job.set("recover", word("true"))
	}
	whole := spec.get("activeDeadlineSeconds")
	limit := spec.get("template", "spec", "activeDeadlineSeconds")
	if whole.count(math.MaxInt64) < limit.count(math.MaxInt64) {
		limit = whole
	}
	seconds := limit.count(math.MaxInt64)
	if limit.text() == "0" { // A timeout of 0 would mean no limit.
		m.refuse(limit.line, "activeDeadlineSeconds is 0, which ends each run at once", "raise it or remove it; to stop the runs, set suspend: true")
	}
	if seconds < math.MaxInt64 {
		timeout := job.set("timeout", word(elapsed(time.Duration(seconds)*time.Second)))
		if !whole.missing() && retries > 0 {
			m.note(timeout, whole.line, "activeDeadlineSeconds bounded all attempts together, and timeout bounds each")
		}
	}
}
