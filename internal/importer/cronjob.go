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

// manifestReader converts a file of Kubernetes manifests.
type manifestReader struct {
	*conversion
	// offset and comments belong to the current document. Each job takes the comments up to its end.
	offset   int
	comments []config.Comment
	// variables maps each value from the cluster, such as a Secret's key, to the scheduler's variable
	// that replaces it.
	variables     map[string]string
	variableNames nameSet
	deadlines     []deadline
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
	m := &manifestReader{conversion: c, variables: map[string]string{}, variableNames: nameSet{}}
	for _, doc := range documents {
		m.offset = doc.Offset
		m.comments = doc.Comments
		if doc.Root != nil {
			m.readObject(&object{Value: doc.Root, manifest: m, key: "a document", line: int(doc.Root.Pos.Line) + doc.Offset}, math.MaxInt, "")
		}
	}
	lines := strings.Split(text, "\n")
	for i, p := range c.problems {
		if p.Pos.Line > 0 && int(p.Pos.Line) <= len(lines) && strings.Contains(lines[p.Pos.Line-1], "{{") {
			c.problems[i].Remedy = "if this is a template, import the output of helm template"
		}
	}
	m.setMisfireThreshold()
	c.setLargePool()
}

var kindName = lazyRegexp(`^[A-Z][A-Za-z\d-]*$`)

// readObject converts a document or a list item that ends before line number end. It uses
// defaultKind if the object has no kind.
func (m *manifestReader) readObject(o *object, end int, defaultKind string) {
	switch kind := cmp.Or(o.get("kind").text(), defaultKind); kind {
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
		m.reject(o.line, "this is not a Kubernetes object: it has no kind", "give it kind: CronJob, or remove it")
	default:
		if strings.EqualFold(kind, "CronJob") || !kindName().MatchString(kind) {
			m.reject(o.get("kind").line, fmt.Sprintf("%.80q is not a valid kind", kind), "for a CronJob, write kind: CronJob")
		}
		m.takeComments(end)
		m.note(&m.root, o.line, "the %s %q is left out, because it is not a CronJob", kind, o.get("metadata", "name").text())
	}
}

func (m *manifestReader) takeComments(end int) (lines []string) {
	for ; len(m.comments) > 0 && m.comments[0].Line+m.offset < end; m.comments = m.comments[1:] {
		for line := range strings.Lines(m.comments[0].Text) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return trimBlank(lines)
}

func (m *manifestReader) readCronJob(o *object, comments []string) {
	meta, spec := o.get("metadata"), o.get("spec")
	name := cmp.Or(meta.get("name").text(), strings.TrimSuffix(meta.get("generateName").text(), "-"))
	if strings.TrimSpace(name) == "" {
		m.reject(meta.line, "this CronJob has no name", "set metadata.name")
	}
	job := m.newJob(o.line, meta.get("namespace").text(), name)
	job.comments = append(comments, job.comments...)
	m.readSchedule(job, spec)
	jobSpec := spec.get("jobTemplate", "spec")
	m.readPod(job, jobSpec.get("template", "spec"))
	m.readPolicies(job, spec)
	m.readLimits(job, jobSpec)

	// Mark the cluster's bookkeeping fields as visited, so that they get no note.
	o.get("apiVersion")
	o.get("status")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		meta.get(key)
	}
	if keys := o.unread(); len(keys) > 0 {
		m.note(job, o.line, "these keys have no equivalent and are left out: %s", strings.Join(keys, ", "))
	}
}

func (m *manifestReader) readSchedule(job *node, spec *object) {
	source, zone := spec.get("schedule"), spec.get("timeZone")
	if source.missing() {
		m.reject(source.line, "this CronJob has no schedule", "set spec.schedule")
		return
	}
	fields := strings.Fields(source.text())
	zoneName := zone.text()
	zoneLine := zone.line
	if prefix, rest, found := cutZonePrefix(fields); found {
		zoneName = prefix
		if zone.text() != "" && zone.text() != zoneName {
			m.note(job, zone.line, "timeZone is left out, because the zone in schedule overrides it")
		}
		fields = rest
		zoneLine = source.line
	}
	t, problem := parseKubernetesCron(fields)
	if problem != nil {
		m.reject(source.line, problem.Cause, problem.Remedy)
	}
	m.addSchedule(job, source.line, t)
	if zoneName == "" {
		zoneName = "UTC"
		m.noteOnce(source.line, "a CronJob with no timeZone uses its controller's time zone, which is assumed to be UTC")
	}
	m.checkZone(zoneLine, zoneName)
	job.set("timezone", text(zoneName))
}

func (m *manifestReader) readPolicies(job *node, spec *object) {
	policy := spec.get("concurrencyPolicy")
	// Forbid is wait and not skip, because Kubernetes starts the latest missed time once the previous run ends.
	overlap := map[string]string{"": "allow", "Allow": "allow", "Forbid": "wait", "Replace": "replace"}[policy.text()]
	if overlap == "" {
		m.reject(policy.line, fmt.Sprintf("concurrencyPolicy is %.80q", policy.text()), "write Allow, Forbid or Replace")
	}
	job.set("overlap", bareWord(overlap))
	if limit := spec.get("startingDeadlineSeconds"); !limit.missing() {
		m.deadlines = append(m.deadlines, deadline{job.set("misfire", bareWord("skip")), limit.line, time.Duration(max(1, limit.intOr(0))) * time.Second})
	}
	if spec.get("suspend").isTrue() {
		job.set("paused", bareWord("true"))
	}
}

// setMisfireThreshold sets the global threshold to the longest starting deadline, so that no job
// skips a time that Kubernetes would have run.
func (m *manifestReader) setMisfireThreshold() {
	var longest time.Duration
	for _, d := range m.deadlines {
		longest = max(longest, d.limit)
	}
	for _, d := range m.deadlines {
		m.note(d.misfire, d.line, "the starting deadline of %s becomes misfire_threshold, which is %s for all jobs and counts from the oldest overdue time",
			formatDuration(d.limit), formatDuration(longest))
	}
	if longest > 0 {
		m.root.ensure("scheduler").set("misfire_threshold", bareWord(formatDuration(longest)))
	}
}

func (m *manifestReader) readLimits(job *node, spec *object) {
	const defaultBackoffLimit = 6
	retries := spec.get("backoffLimit").intOr(defaultBackoffLimit)
	if retries > 0 {
		retry := job.ensure("retry")
		retry.set("attempts", number(min(retries+1, math.MaxInt32)))
		retry.set("delay", bareWord("10s"))
		retry.set("multiplier", number(2))
		retry.set("max_delay", bareWord("6m"))
		job.set("recover", bareWord("true"))
	}
	jobDeadline := spec.get("activeDeadlineSeconds")
	limit := spec.get("template", "spec", "activeDeadlineSeconds")
	if jobDeadline.intOr(math.MaxInt64) < limit.intOr(math.MaxInt64) {
		limit = jobDeadline
	}
	seconds := limit.intOr(math.MaxInt64)
	if limit.text() == "0" { // A timeout of 0 would mean no limit.
		m.reject(limit.line, "activeDeadlineSeconds is 0, which ends each run at once", "raise it or remove it; to stop the runs, set suspend: true")
	}
	if seconds < math.MaxInt64 {
		timeout := job.set("timeout", bareWord(formatDuration(time.Duration(seconds)*time.Second)))
		if !jobDeadline.missing() && retries > 0 {
			m.note(timeout, jobDeadline.line, "activeDeadlineSeconds limited all attempts together, but timeout applies to each attempt")
		}
	}
}
