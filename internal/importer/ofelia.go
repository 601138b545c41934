package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// OfeliaVersion is a group of Ofelia's releases that read a file in the same way.
type OfeliaVersion string

// The versions.
const (
	Ofelia03          OfeliaVersion = "0.3"
	Ofelia04          OfeliaVersion = "0.4"
	OfeliaNetresearch OfeliaVersion = "netresearch"
	// ofeliaOriginal is 0.3 or 0.4, as for the image mcuadros/ofelia:latest.
	ofeliaOriginal OfeliaVersion = "mcuadros"
)

// OfeliaVersions lists the versions that a user can choose.
func OfeliaVersions() []string {
	return []string{string(Ofelia03), string(Ofelia04), string(OfeliaNetresearch)}
}

// The kinds of job.
const (
	jobExec       = "job-exec"
	jobRun        = "job-run"
	jobLocal      = "job-local"
	jobServiceRun = "job-service-run"
	jobCompose    = "job-compose"
)

func isJobKind(kind string) bool {
	return slices.Contains([]string{jobExec, jobRun, jobLocal, jobServiceRun, jobCompose}, kind)
}

// ofeliaReader converts Ofelia's INI file, or the labels in a Compose file.
type ofeliaReader struct {
	*conversion
	variables composeVariables
	global    section
	sources   []*ofeliaJob
	// zone is the default time zone, or nil for that of the scheduler's machine.
	zone *node
	// zoneKnown is set if the file has Ofelia's own service, which determines the zone.
	zoneKnown bool
	// builtImages holds the images that the Compose file builds.
	builtImages map[string]bool
	// ownContainers holds the names of Ofelia's own service and container.
	ownContainers []string
}

// ofeliaJob is a job in the source.
type ofeliaJob struct {
	section
	kind, name string
	// service is the Compose service that a job-exec runs in because its labels are there.
	service string
	paused  bool
	// notes collects the comments for the job until out exists.
	notes node
	out   *node
}

var (
	iniSectionStart = lazyRegexp(`(?mi)^\s*\[\s*(global|docker|job-)`)
	composeServices = lazyRegexp(`(?m)^\s*\{?\s*["']?services["']?\s*:`)
)

func (c *conversion) readOfelia(source string) {
	r := &ofeliaReader{conversion: c, zone: text("UTC"), builtImages: map[string]bool{}}
	if before, _, found := strings.Cut(source, variableMark); found {
		r.reject(1+strings.Count(before, "\n"), "this line has the noncharacter U+FDD0", "remove it")
		return
	}
	switch {
	case composeServices().MatchString(source):
		r.readCompose(source)
	case iniSectionStart().MatchString(source):
		r.readINI(source)
	default:
		r.reject(0, "this is neither Ofelia's INI file nor a Compose file", `give a file with a section such as [job-exec "NAME"], or with services`)
	}
	if len(r.problems) > 0 {
		return
	}
	for _, job := range r.sources {
		if r.addSize(job.line, jobCost) {
			r.convertJob(job)
		}
	}
	r.convertAlerts()
	for _, job := range r.sources {
		if job.out != nil {
			r.noteUnused(job.out, &job.section)
		}
	}
	r.noteUnused(&r.root, &r.global)
	if r.OfeliaVersion != OfeliaNetresearch {
		r.setLargePool()
	} else if len(r.sources) > 10 {
		r.note(&r.root, r.sources[10].line, "when ten jobs are running, another waits for up to a minute, but netresearch's Ofelia skipped it at once")
	}
}

// secretInComment matches a secret setting that was turned into a comment.
var secretInComment = lazyRegexp(`(?i)(slack-webhook|smtp-password)"?\s*[=:]`)

func (r *ofeliaReader) convertJob(job *ofeliaJob) {
	name := r.nameOf(job)
	job.out = r.newJob(job.line, "", name)
	job.out.comments = append(slices.DeleteFunc(job.notes.comments, secretInComment().MatchString), job.out.comments...)
	r.convertSchedule(job)
	switch job.kind {
	case jobExec:
		r.convertExec(job)
	case jobRun, jobServiceRun:
		r.convertRun(job)
	case jobCompose:
		r.convertComposeJob(job)
	case jobLocal:
		r.setCommand(job, r.required(job, "command"))
		r.setOption(job, job.out, "dir", "dir")
		r.noteOnce(job.line, "a job-local runs where the scheduler runs, as the scheduler's user; check that its programs and files are there")
	}
	r.convertEnvironment(job)
	r.convertTimeout(job)
	if r.isTrue(job.out, r.single(job.out, &job.section, "no-overlap")) {
		job.out.set("overlap", bareWord("skip"))
	} else {
		job.out.set("overlap", bareWord("allow"))
	}
	job.out.set("misfire", bareWord("skip"))
	if job.paused {
		job.out.set("paused", bareWord("true"))
	}
}

// nameOf returns a job's name. A variable with no known value is left out of it.
func (r *ofeliaReader) nameOf(job *ofeliaJob) string {
	name, known := r.variables.substitute(job.name)
	if !known {
		name = cmp.Or(strings.Trim(name, "-_"), "job")
		r.note(&job.notes, job.line, "a variable is left out of this job's name, because its value is not known")
	}
	return name
}

// single returns the last value of a key that takes one value, and reports the earlier ones.
func (r *ofeliaReader) single(n *node, s *section, key string) *setting {
	last := s.last(key)
	for _, earlier := range s.all(key) {
		if earlier.value != last.value {
			r.note(n, earlier.line, "this %s is left out, because line %d sets it again", key, last.line)
		}
	}
	return last
}

func (r *ofeliaReader) required(job *ofeliaJob, key string) *setting {
	found := r.single(job.out, &job.section, key)
	if strings.TrimSpace(found.value) == "" {
		r.reject(found.line, fmt.Sprintf("the %s %.80q has no %s", job.kind, job.out.get("name").value, key), "set "+key+", or remove the job")
	}
	return found
}

func (r *ofeliaReader) isTrue(n *node, s *setting) bool {
	value, _ := r.resolve(n, s)
	return r.parseBool(s.line, s.key, value)
}

// list returns the values of a key that can be repeated, or be a JSON array.
func (r *ofeliaReader) list(job *ofeliaJob, key string) (items []*setting) {
	for _, s := range job.all(key) {
		var values []string
		if err := json.Unmarshal([]byte(s.value), &values); err != nil {
			values = []string{s.value}
			if strings.HasPrefix(s.value, "[") {
				r.reject(s.line, key+" is not a valid JSON array of texts", `write it as ["first", "second"]`)
			}
		}
		for _, value := range values {
			if value != "" {
				items = append(items, &setting{key: key, value: value, line: s.line})
			}
		}
	}
	return items
}

// setOption copies the setting sourceKey to key in n, if it has a value.
func (r *ofeliaReader) setOption(job *ofeliaJob, n *node, key, sourceKey string) {
	if s := r.single(job.out, &job.section, sourceKey); s.value != "" {
		n.set(key, r.publicValue(job.out, s))
	}
}

func (r *ofeliaReader) convertExec(job *ofeliaJob) {
	target := &setting{value: job.service, line: job.line}
	if job.service == "" {
		target = r.required(job, "container")
	}
	container := job.out.set("container", r.publicValue(job.out, target))
	if slices.Contains(r.ownContainers, target.value) || strings.Contains(target.value, "ofelia") {
		r.todo(container, target.line, "this seems to be Ofelia's own container; choose another before you remove Ofelia")
	}
	r.setCommand(job, r.required(job, "command"))
	r.setUser(job)
	r.setOption(job, job.out, "dir", "working-dir")
}

func (r *ofeliaReader) convertRun(job *ofeliaJob) {
	if container := r.single(job.out, &job.section, "container"); container.value != "" {
		command := job.out.set("command", literals("docker", "start", "--attach"))
		command.children = append(command.children, r.publicValue(job.out, container))
		r.todo(command, container.line, "starting an existing container needs the docker program, which Sidereal's image does not have; install it, or use image")
		return
	}
	image := r.required(job, "image")
	job.out.set("image", r.publicValue(job.out, image))
	if job.kind == jobServiceRun {
		r.todo(job.out, job.line, "this was a Swarm service, but is now a container on the scheduler's Docker Engine; its network must be attachable")
	}
	if command := r.single(job.out, &job.section, "command"); command.value != "" {
		r.setCommand(job, command)
	}
	r.setUser(job)
	if job.kind == jobServiceRun {
		r.setOption(job, job.out, "dir", "dir")
	} else {
		r.setOption(job, job.out, "dir", "working-dir")
	}
	if data := r.containerSettings(job, image); len(data.children) > 0 {
		job.out.set("data", data)
	}
	if keep := job.last("delete"); !keep.missing() && !r.isTrue(job.out, keep) {
		r.note(job.out, keep.line, "delete = false is left out: the container is removed after each run, and its output stays in the history")
	}
	if r.OfeliaVersion != OfeliaNetresearch && job.last("max-runtime").missing() {
		r.noteOnce(job.line, "Ofelia reported a new container as failed after 24 hours; here it has no limit unless you set timeout")
	}
}

// containerSettings returns the data of a job that creates a container.
func (r *ofeliaReader) containerSettings(job *ofeliaJob, image *setting) *node {
	data := new(node)
	if entrypoint := r.single(job.out, &job.section, "entrypoint"); !entrypoint.missing() {
		data.set("entrypoint", r.arguments(job.out, entrypoint))
	}
	volumes := listOf()
	for _, volume := range r.list(job, "volume") {
		if value, known := r.variables.substitute(volume.value); strings.IndexAny(value, ".~") == 0 || known && !strings.Contains(value, ":") {
			r.todo(job.out, volume.line, "the volume %.80q is left out, because it is not NAME:PATH or /HOST/PATH:PATH; add it under data.volumes", value)
			continue
		}
		volumes.children = append(volumes.children, r.publicValue(job.out, volume))
	}
	if len(volumes.children) > 0 {
		data.set("volumes", volumes)
	}
	r.setOption(job, data, "network", "network")
	if network := data.get("network"); network != nil {
		r.note(network, network.line, "this must be the network's full name, as in docker network ls; Ofelia also accepted a part of the name")
	}
	if pull := r.single(job.out, &job.section, "pull"); (pull.missing() || r.isTrue(job.out, pull)) && !r.builtImages[image.value] {
		data.set("pull", bareWord("always"))
		r.noteOnce(pull.line, "with pull: always, a run fails if the pull fails, but Ofelia then used the local image; remove pull for an image that is in no registry")
	}
	return data
}

// convertComposeJob converts a job-compose, which only netresearch's Ofelia has.
func (r *ofeliaReader) convertComposeJob(job *ofeliaJob) {
	service := r.publicValue(job.out, r.required(job, "service"))
	if r.isTrue(job.out, job.last("exec")) {
		job.out.set("container", service)
		r.setCommand(job, r.required(job, "command"))
		if file := job.last("file"); !file.missing() {
			r.note(job.out, file.line, "file is left out; if the service is in another Compose project than the scheduler, set data.project")
		}
		return
	}
	file := r.single(job.out, &job.section, "file")
	command := job.out.set("command", literals("docker", "compose", "--file"))
	command.children = slices.Concat(command.children,
		[]*node{r.publicValue(job.out, &setting{value: cmp.Or(file.value, "compose.yml"), line: file.line})},
		literals("run", "--rm", "-T").children, []*node{service},
		r.arguments(job.out, r.single(job.out, &job.section, "command")).children)
	r.todo(command, job.line, "this needs docker compose, which Sidereal's image does not have; install it, or use image")
}

// setUser sets the user in a container. Ofelia does not default to the container's own user.
func (r *ofeliaReader) setUser(job *ofeliaJob) {
	user := r.single(job.out, &job.section, "user")
	if user.value == "" {
		user = r.global.last("default-user")
	}
	switch {
	case user.missing() && r.OfeliaVersion == OfeliaNetresearch:
		job.out.set("user", text("nobody"))
	case user.missing():
		job.out.set("user", text("root"))
		if r.OfeliaVersion == "" {
			r.note(job.out.get("user"), job.line, "mcuadros's Ofelia defaults to root, and netresearch's to nobody")
		}
	case user.value != "" && user.value != "default":
		job.out.set("user", r.publicValue(job.out, user))
	}
}

func (r *ofeliaReader) convertEnvironment(job *ofeliaJob) {
	var env orderedMap
	for _, s := range r.list(job, "environment") {
		name, value, found := strings.Cut(s.value, "=")
		if !found || !variableName().MatchString(name) {
			r.todo(job.out, s.line, "an item of environment is left out, because it is not NAME=value")
			continue
		}
		env.put(name, r.secretValue(job.out, &setting{value: value, line: s.line}))
	}
	env.addTo(job.out, "env")
}

func (r *ofeliaReader) convertTimeout(job *ofeliaJob) {
	limit := r.single(job.out, &job.section, "max-runtime")
	if limit.value == "" {
		limit = r.global.last("max-runtime")
	}
	if limit.value == "" && r.OfeliaVersion == OfeliaNetresearch {
		limit = &setting{value: "24h", line: job.line}
	}
	if r.setDuration(job, "timeout", limit) && job.kind == jobExec {
		r.noteOnce(limit.line, "timeout ends a command in a running container, but Ofelia only reported it as failed")
	}
	r.setDuration(job, "kill_grace", r.single(job.out, &job.section, "stop-timeout"))
}

// setDuration sets key to a positive duration, and reports whether there was one.
func (r *ofeliaReader) setDuration(job *ofeliaJob, key string, s *setting) bool {
	value, _ := r.resolve(job.out, s)
	d, err := time.ParseDuration(cmp.Or(value, "0"))
	if err != nil || d < 0 {
		r.reject(s.line, fmt.Sprintf("%s is %.80q", s.key, value), "give it a duration such as 45m")
	}
	if d > 0 {
		job.out.set(key, bareWord(formatDuration(d)))
	}
	return d > 0
}

// noteUnused reports each setting that was not converted.
func (r *ofeliaReader) noteUnused(n *node, s *section) {
	for _, unused := range s.unused() {
		switch key := unused.key; {
		case (key == "tty" || key == "privileged") && !r.isTrue(n, unused):
		case key == "tty":
			r.note(n, unused.line, "tty is left out: the command has no terminal")
		case strings.HasPrefix(key, "save-"):
			r.note(n, unused.line, "%s is left out: each run and its output are stored in the history", key)
		case key == "timeout":
			r.note(n, unused.line, "timeout is left out, because Ofelia has no such setting; to limit a run, set timeout on the job")
		case key == "depends-on" || key == "on-success" || key == "on-failure":
			r.todo(n, unused.line, "%s is left out; to run one job after another, use after", key)
		case strings.Contains(key, "retr"):
			r.todo(n, unused.line, "%.80s is left out; to repeat a failed run, set retry", key)
		case strings.Contains(key, "webhook"):
			r.todo(n, unused.line, "%.80s is left out; for alerts, add a listener with plugin: notify or plugin: http", key)
		case key == "env-file":
			r.todo(n, unused.line, "env-file is left out; make the file available to the scheduler, and set env_file")
		default:
			r.note(n, unused.line, "%.80s is left out, because it has no equivalent or no effect here", key)
		}
	}
}
