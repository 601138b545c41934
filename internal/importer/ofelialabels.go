package importer

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// labelReader reads Ofelia's labels from a Compose file.
type labelReader struct {
	*ofeliaReader
	offset int
	// comments holds the file's comments by the line that they belong to.
	comments map[int][]string
	// firstService has the first service that defines each kind and name of job.
	firstService map[[2]string]string
}

// mergeTag matches the tags that tell Compose how to merge an override file.
var mergeTag = lazyRegexp(`(?m)^(\s*[\w.-]+:[ \t]+)!(reset|override)\b`)

const importMergedFile = "to include it, import the output of docker compose config --no-interpolate"

func (r *ofeliaReader) readCompose(source string) {
	documents, err := config.ReadDocuments(r.file, mergeTag().ReplaceAllString(source, "$1"))
	if problems, ok := errors.AsType[config.Problems](err); ok {
		r.problems = append(r.problems, problems...)
	}
	r.readDotEnv()
	for _, doc := range documents {
		if doc.Root == nil {
			continue
		}
		l := &labelReader{ofeliaReader: r, offset: doc.Offset, comments: map[int][]string{}, firstService: map[[2]string]string{}}
		for _, comment := range doc.Comments {
			l.comments[comment.Line+doc.Offset] = append(l.comments[comment.Line+doc.Offset], strings.Split(comment.Text, "\n")...)
		}
		l.readProject(doc.Root)
	}
	for _, job := range r.sources {
		r.pauseIfBlocked(job)
	}
}

func (l *labelReader) lineOf(v *data.Value) int { return int(v.Pos.Line) + l.offset }

// textOf returns the text of a key with its variables marked, or "" if the key is missing.
func (l *labelReader) textOf(parent *data.Value, key string) string {
	if v := parent.Get(key); v != nil {
		return l.variables.interpolate(v.Text)
	}
	return ""
}

func (l *labelReader) readProject(root *data.Value) {
	services := root.Get("services")
	if services == nil || services.Kind != data.Map {
		l.reject(l.lineOf(cmp.Or(services, root)), "services must be a map at the top of a Compose file", "check the file with docker compose config")
		return
	}
	if name, known := l.variables.substitute(l.textOf(root, "name")); known && name != "" && l.variables.values["COMPOSE_PROJECT_NAME"] == "" {
		l.variables.values["COMPOSE_PROJECT_NAME"] = name
	}
	if include := root.Get("include"); include != nil {
		l.todo(&l.root, l.lineOf(include), "include is not followed; "+importMergedFile)
	}
	if jobs := root.Get("jobs"); jobs != nil {
		l.todo(&l.root, l.lineOf(jobs), "the Compose file's own jobs are left out; write each as a job with image")
	}
	for _, service := range services.Fields {
		l.readImage(service)
	}
	for _, service := range services.Fields {
		l.readService(service)
	}
}

var (
	ofeliaImage = lazyRegexp(`(?:^|/)(?:([\w.-]+)/)?ofelia(?::v?(\d+\.\d+)?[^/]*|@.*)?$`)
	iniOption   = lazyRegexp(`--config\b|\.ini\b|/etc/ofelia`)
)

// readImage records an image that the file builds. If the service is Ofelia itself, it reads the version and the time zone.
func (l *labelReader) readImage(service data.Field) {
	if service.Value.Get("build") != nil {
		l.builtImages[l.textOf(service.Value, "image")] = true
	}
	image, _ := l.variables.substitute(l.textOf(service.Value, "image"))
	var owner, release string
	if found := ofeliaImage().FindStringSubmatch(image); found != nil {
		owner, release = found[1], found[2]
	} else if !runsOfeliaDaemon(service, image) {
		return
	}
	switch {
	case l.OfeliaVersion != "":
	case owner == "netresearch":
		l.OfeliaVersion = OfeliaNetresearch
	case owner == "mcuadros" && (release == "0.2" || release == "0.3"):
		l.OfeliaVersion = Ofelia03
	case owner == "mcuadros" && release != "":
		l.OfeliaVersion = Ofelia04
	case owner == "mcuadros":
		l.OfeliaVersion = ofeliaOriginal
	}
	l.ownContainers = append(l.ownContainers, service.Key, cmp.Or(l.textOf(service.Value, "container_name"), service.Key))
	for _, key := range []string{"command", "volumes", "configs"} {
		if v := findText(service.Value.Get(key), iniOption().MatchString); v != nil {
			l.todo(&l.root, l.lineOf(v), "Ofelia also reads an INI file; import that file too")
			break
		}
	}
	l.readZone(service.Value)
}

// runsOfeliaDaemon recognises Ofelia in an image that has another name, or that the file builds.
func runsOfeliaDaemon(service data.Field, image string) bool {
	commandHas := func(word string) bool {
		return findText(service.Value.Get("command"), func(text string) bool { return slices.Contains(strings.Fields(text), word) }) != nil
	}
	return commandHas("daemon") && (commandHas("--docker") || strings.Contains(service.Key+" "+image, "ofelia"))
}

// findText returns the first scalar in v whose text matches, or nil.
func findText(v *data.Value, matches func(string) bool) *data.Value {
	if v == nil || matches(v.Text) {
		return v
	}
	children := slices.Clone(v.Items)
	for _, f := range v.Fields {
		children = append(children, f.Value)
	}
	for _, child := range children {
		if found := findText(child, matches); found != nil {
			return found
		}
	}
	return nil
}

func (l *labelReader) readZone(service *data.Value) {
	zone := l.pairs(service.Get("environment")).last("TZ")
	hostZone := findText(service.Get("volumes"), func(text string) bool { return strings.Contains(text, "/etc/localtime") })
	if !zone.missing() && zone.value == "" { // Compose takes the value from its own variables.
		zone.value = l.variables.interpolate("${TZ}")
	}
	l.zoneKnown = true
	switch name, known := l.resolve(&l.root, zone); {
	case !known:
		l.zoneKnown = false
	case name != "":
		name = strings.TrimPrefix(name, ":")
		if _, err := schedule.LoadZone(name); err != nil {
			l.todo(&l.root, zone.line, "TZ is %.80q, which is not an IANA time zone, so Ofelia used UTC; check timezone", name)
			return
		}
		l.zone = text(name)
	case hostZone != nil:
		l.zone = nil
		l.todo(&l.root, l.lineOf(hostZone), "Ofelia used the host's time zone; set scheduler.timezone to it, or mount /etc/localtime for the scheduler too")
	case service.Get("env_file") != nil:
		l.zoneKnown = false
	}
}

// pairs reads labels or environment variables, which are a map or a list of KEY=VALUE.
func (l *labelReader) pairs(v *data.Value) *section {
	s := new(section)
	if v == nil {
		return s
	}
	if v.Kind == data.Plain || v.Kind == data.Quoted {
		l.reject(l.lineOf(v), "this must be a map, or a list of KEY=VALUE", "check the file with docker compose config")
	}
	for _, f := range v.Fields {
		if strings.HasPrefix(f.Key, "ofelia.") && (f.Value.Kind == data.List || f.Value.Kind == data.Map) {
			l.reject(int(f.Pos.Line)+l.offset, "a label's value must be text", "put it in single quotes")
		}
		switch line := int(f.Pos.Line) + l.offset; {
		case f.Value.Kind == data.Null:
			s.add(f.Key, "", line)
		case f.Value.Kind == data.Plain && (f.Value.Text == "True" || f.Value.Text == "TRUE"): // YAML's other spellings of true.
			s.add(f.Key, "true", line)
		case l.addSize(line, len(f.Value.Text)):
			s.add(f.Key, l.variables.interpolate(f.Value.Text), line)
		}
	}
	for _, item := range v.Items {
		if item.Kind == data.List || item.Kind == data.Map {
			l.reject(l.lineOf(item), "this item is not KEY=VALUE text", "put the whole item in quotes")
		}
		if l.addSize(l.lineOf(item), len(item.Text)) {
			key, value, _ := strings.Cut(l.variables.interpolate(item.Text), "=")
			s.add(key, value, l.lineOf(item))
		}
	}
	return s
}

func (l *labelReader) readService(service data.Field) {
	for _, key := range []string{"extends", "label_file"} {
		if v := service.Value.Get(key); v != nil {
			l.todo(&l.root, l.lineOf(v), "%s is not followed; "+importMergedFile, key)
		}
	}
	for _, label := range l.pairs(service.Value.Get("deploy").Get("labels")).settings {
		if strings.HasPrefix(label.key, "ofelia.") {
			l.note(&l.root, label.line, "this label is left out, because Ofelia does not see the labels under deploy")
		}
	}
	labels := l.pairs(service.Value.Get("labels"))
	enabled := l.hasLabel(labels, "ofelia.enabled")
	isOfelia := l.hasLabel(labels, "ofelia.service")
	for _, job := range l.groupLabels(labels, isOfelia) {
		switch {
		case !enabled:
			l.pause(job, "its service does not have the label ofelia.enabled=true")
		case isOfelia || job.kind == jobExec:
		case job.kind == jobRun:
			l.note(&job.notes, job.line, "older versions of Ofelia ignore a job-run on a service without the label ofelia.service=true")
		default:
			l.pause(job, "Ofelia reads a "+job.kind+" only from a service with the label ofelia.service=true")
		}
		if job.kind == jobExec && (!isOfelia || job.last("container").missing()) {
			l.runInService(job, service)
		}
		id := [2]string{job.kind, job.name}
		if other := l.firstService[id]; other != "" && l.OfeliaVersion != OfeliaNetresearch {
			l.todo(&job.notes, job.line, "the service %.80q has a job with the same name; mcuadros's Ofelia ran only one of them, and netresearch's runs both", other)
		}
		l.firstService[id] = cmp.Or(l.firstService[id], service.Key)
		l.sources = append(l.sources, job)
	}
}

// hasLabel reports whether a label is exactly "true". Ofelia accepts no other spelling for its two switches.
func (l *labelReader) hasLabel(labels *section, key string) bool {
	value, _ := l.resolve(&l.root, labels.last(key))
	return value == "true"
}

// groupLabels returns the jobs in a service's labels. It adds the labels without a job to the global settings.
func (l *labelReader) groupLabels(labels *section, isOfelia bool) (jobs []*ofeliaJob) {
	byName := map[[2]string]*ofeliaJob{}
	for _, label := range labels.unused() {
		parts := strings.Split(label.key, ".")
		shown := l.variables.source(label.key)
		switch {
		case !strings.EqualFold(strings.TrimSpace(parts[0]), "ofelia") || len(parts) == 1:
		case len(parts) == 2 && isOfelia:
			l.global.add(strings.ToLower(parts[1]), label.value, label.line)
		case len(parts) == 2:
			l.todo(&l.root, label.line, "%.80s is left out, because Ofelia reads it only from a service with the label ofelia.service=true", shown)
		case len(parts) != 4 || parts[0] != "ofelia" || !isJobKind(parts[1]) || strings.TrimSpace(parts[2]) == "":
			l.todo(&l.root, label.line, "%.120s is left out, because it is not of the form ofelia.job-KIND.NAME.KEY", shown)
		default:
			id := [2]string{parts[1], parts[2]}
			if byName[id] == nil {
				byName[id] = &ofeliaJob{section: section{line: label.line}, kind: parts[1], name: parts[2]}
				jobs = append(jobs, byName[id])
			}
			byName[id].add(strings.ToLower(parts[3]), label.value, label.line)
			byName[id].notes.comment(l.commentsAt(label)...)
		}
	}
	return jobs
}

// commentsAt returns the comments of a label. A comment at the end of the line starts with the label's last part.
func (l *labelReader) commentsAt(label *setting) (lines []string) {
	key := label.key[strings.LastIndex(label.key, ".")+1:]
	for _, line := range l.comments[label.line] {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, strings.NewReplacer("# "+label.key+":", "# "+key+":", "# labels:", "# "+key+":").Replace(strings.TrimSpace(line)))
		}
	}
	delete(l.comments, label.line)
	return lines
}

// runInService makes a job-exec run in the service that has its labels, whatever its container label says.
func (l *labelReader) runInService(job *ofeliaJob, service data.Field) {
	job.service = service.Key
	if given := job.last("container"); !given.missing() && given.value != service.Key && given.value != l.textOf(service.Value, "container_name") {
		l.todo(&job.notes, given.line, "container is left out, because mcuadros's Ofelia runs this job in the service that has the label; check the job's container")
	}
	if profiles := service.Value.Get("profiles"); profiles != nil {
		l.note(&job.notes, l.lineOf(profiles), "this job fails while its service's profile is not running, but Ofelia did not schedule it then")
	}
}

func (r *ofeliaReader) pause(job *ofeliaJob, reason string) {
	job.paused = true
	r.todo(&job.notes, job.line, "this job is paused, because %s; if it should run, remove paused", reason)
}

// pauseIfBlocked pauses a job on the host that netresearch's Ofelia does not accept from labels.
func (r *ofeliaReader) pauseIfBlocked(job *ofeliaJob) {
	if job.paused || job.kind != jobLocal && job.kind != jobCompose || r.isTrue(&r.root, r.global.last("allow-host-jobs-from-labels")) {
		return
	}
	reason := "netresearch's Ofelia ignores a " + job.kind + " in labels without allow-host-jobs-from-labels"
	switch r.OfeliaVersion {
	case OfeliaNetresearch:
		r.pause(job, reason)
	case "":
		r.note(&job.notes, job.line, "%s", reason)
	}
}
