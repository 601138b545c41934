package importer

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// systemdJob converts a service and the timers that start it. They become one job, because systemd
// never runs a service twice at once.
type systemdJob struct {
	*conversion
	name   unitName
	timers []*unit
	// service is nil if its file was not given.
	service *unit
	out     *node
	// isUserUnit is set if the units belong to a user's service manager.
	isUserUnit bool
	// variables holds the assignments of Environment.
	variables orderedMap
	// values holds the same values, without the escapes of the output.
	values map[string]string
	// hasOtherUser is set if the service does not run as root.
	hasOtherUser bool
	hasEnvFiles  bool
	commandCount int
}

func (c *conversion) readUnits(files []File) {
	units := c.parseUnitFiles(files)
	if len(c.problems) > 0 {
		return
	}
	var jobs []*systemdJob
	byService := map[unitName]*systemdJob{}
	for _, main := range units.mains {
		if main.name.kind() != ".timer" {
			continue
		}
		timer := units.load(main.name)
		name := c.activatedUnit(timer)
		if byService[name] == nil {
			byService[name] = &systemdJob{conversion: c, name: name, isUserUnit: c.UserUnits || strings.Contains(timer.path, "/systemd/user/")}
			if name.kind() == ".service" {
				byService[name].service = units.load(name)
			}
			jobs = append(jobs, byService[name])
		}
		byService[name].timers = append(byService[name].timers, timer)
	}
	for _, job := range jobs {
		if c.addSize(job.timers[0].line, jobCost) {
			job.convert()
		}
	}
	units.noteUnloaded()
	c.setLargePool()
}

// activatedUnit returns the name of the unit that a timer starts.
func (c *conversion) activatedUnit(timer *unit) unitName {
	given := timer.last("Timer.Unit")
	if given.value == "" {
		return unitName(timer.name.stem() + ".service")
	}
	name := unitName(specifier().ReplaceAllStringFunc(given.value, func(match string) string {
		if value, known := timer.name.specifier(match[1]); known && !timer.name.isTemplate() {
			return value
		}
		return ""
	}))
	if !unitFileName().MatchString(string(name)) {
		c.rejectValue(given, "give it a unit's full name, such as backup.service")
	}
	if name.isTemplate() {
		name = unitName(name.stem() + timer.name.instance() + name.kind())
	}
	return name
}

func (j *systemdJob) convert() {
	first := j.timers[0]
	j.out = j.newJob(first.line, "", j.name.stem())
	units := j.timers
	if j.service != nil {
		units = append([]*unit{j.service}, units...)
	}
	j.convertDescription(units)
	j.convertTimers()
	if j.service == nil {
		command := j.out.set("command", failingCommand("give this job the command of "+string(j.name)))
		j.todo(command, first.last("Timer.Unit").line, "the job fails until you set command; if %s is a service, import its file with the timer", j.name)
	} else {
		j.readEnvironment()
		j.convertCommands()
		j.convertUser()
		j.convertEnvironment()
		j.convertLimits()
		j.convertRestart()
	}
	if j.name.isTemplate() {
		j.out.set("paused", bareWord("true"))
		j.todo(j.out, first.line, "this is a template, so it is paused; for each instance, copy the job, replace %s, and remove paused", unknownInstance)
	}
	for _, u := range units {
		j.noteUnused(u)
	}
}

// convertDescription uses the first unit's description. The others, and the links to documentation, become comments.
func (j *systemdJob) convertDescription(units []*unit) {
	for _, u := range units {
		if s := u.last("Unit.Description"); s.value != "" && j.out.get("description") == nil {
			j.out.set("description", literal(j.expand(u, s, s.value)))
		} else if s.value != "" {
			j.out.comment(commentLines(j.expand(u, s, s.value))...)
		}
		for _, s := range u.list("Unit.Documentation") {
			j.out.comment(commentLines("Documentation: " + s.value)...)
		}
	}
}

func (j *systemdJob) isTrue(s *setting) bool { return j.parseBool(s.line, s.shortKey(), s.value) }

// serviceValue returns the last setting of a key in [Service], and its value with the specifiers expanded.
func (j *systemdJob) serviceValue(key string) (*setting, string) {
	s := j.service.last("Service." + key)
	return s, j.expand(j.service, s, s.value)
}

func (j *systemdJob) convertUser() {
	userSetting, user := j.serviceValue("User")
	groupSetting, group := j.serviceValue("Group")
	if dynamic := j.service.last("Service.DynamicUser"); j.isTrue(dynamic) {
		user = cmp.Or(user, "nobody")
		j.todo(j.out, dynamic.line, "DynamicUser is left out, so the job runs as %s; check that this user exists and can access the job's files", user)
	}
	home := "/"
	switch {
	case j.isUserUnit && user == "":
		home = "~"
		j.noteOnce(j.service.line, "a user's unit runs as the scheduler's user, and inherits the scheduler's environment; run the scheduler as the unit's owner")
		if group != "" {
			j.note(j.out, groupSetting.line, "Group is left out, because there is no User")
		}
	case user == "":
		j.noteOnce(j.service.line, "a system unit with no User runs as root; if these are a user's units, import them with --user-units")
		fallthrough
	default:
		j.out.set("user", literal(strings.TrimSuffix(cmp.Or(user, "root")+":"+group, ":")))
		j.noteOnce(userSetting.line, needsRoot)
		j.noteOnce(userSetting.line, "a job whose user is the scheduler's inherits the scheduler's environment, but systemd gave it a minimal one")
	}
	dirSetting, dir := j.serviceValue("WorkingDirectory")
	dir, optional := strings.CutPrefix(dir, "-")
	out := j.out.set("dir", literal(cmp.Or(dir, home)))
	if optional {
		j.note(out, dirSetting.line, "the run fails if this folder is missing, but systemd ignored that")
	}
}

// readEnvironment reads the variables, which the commands may use.
func (j *systemdJob) readEnvironment() {
	j.values = map[string]string{}
	j.hasEnvFiles = len(j.service.list("Service.EnvironmentFile")) > 0
	for _, s := range j.service.list("Service.Environment") {
		for _, word := range j.splitWords(s) {
			name, value, found := strings.Cut(j.expand(j.service, s, word.text), "=")
			if found && shellName().MatchString(name) {
				out := literal(value)
				out.line = s.line
				j.variables.put(name, out)
				j.values[name] = value
			} else {
				j.note(j.out, s.line, "a word of Environment is left out, because it is not NAME=value; put a value with spaces in quotes")
			}
		}
	}
}

func (j *systemdJob) convertEnvironment() {
	j.variables.addTo(j.out, "env")
	files := listOf()
	for _, s := range j.service.list("Service.EnvironmentFile") {
		file, optional := strings.CutPrefix(j.expand(j.service, s, s.value), "-")
		switch {
		case strings.ContainsAny(file, "*?["):
			j.todo(j.out, s.line, "%s is left out, because env_file has no wildcards; list each file under env_file", file)
			continue
		case optional && !j.Machine.HasPath(file):
			j.todo(j.out, s.line, "the optional %s is left out, because it does not exist on this machine; if the job needs it, add it to env_file", file)
			continue
		case optional:
			j.note(files, s.line, "the run fails if %s is removed, but systemd ignored that", file)
		}
		files.children = append(files.children, literal(file))
		j.noteOnce(s.line, "an env_file is read as Compose reads it, so put a value in single quotes if it has a dollar sign, a hash or a backslash, and start no comment with a semicolon")
		if len(j.values) > 0 {
			j.todo(files, s.line, "env overrides this file, but in systemd the file overrode Environment; remove each variable from env that %s also sets", file)
		}
	}
	if len(files.children) > 0 {
		j.out.set("env_file", files)
	}
}

var memorySize = lazyRegexp(`^(\d+)([KMGT])?$`)

func (j *systemdJob) convertLimits() {
	start := j.service.last("Service.TimeoutStartSec", "Service.TimeoutSec")
	running := j.service.last("Service.RuntimeMaxSec")
	limit, other := running, start
	if j.isOneshot() {
		limit, other = start, running
	}
	if d := j.timeSpan(limit); d > 0 {
		timeout := j.out.set("timeout", bareWord(formatDuration(d)))
		if j.commandCount > 1 && j.isOneshot() {
			j.note(timeout, limit.line, "this limits all the commands together, but systemd gave each its own limit")
		}
	}
	if j.timeSpan(other) > 0 {
		j.note(j.out, other.line, "%s is left out, because it does not limit the main command of this Type of service", other.shortKey())
	}
	const defaultStopTimeout = 90 * time.Second
	stop := j.service.last("Service.TimeoutStopSec", "Service.TimeoutSec")
	grace := j.out.set("kill_grace", bareWord(formatDuration(cmp.Or(j.timeSpan(stop), defaultStopTimeout))))
	if stop.value != "" && j.timeSpan(stop) == 0 {
		j.note(grace, stop.line, "kill_grace must have a limit, so it has systemd's default")
	}
	switch memory := j.service.last("Service.MemoryMax"); {
	case memory.value == "" || memory.value == "infinity":
	case memorySize().MatchString(memory.value):
		size := memorySize().FindStringSubmatch(memory.value)
		out := j.out.set("max_memory", bareWord(size[1]+strings.TrimPrefix(size[2]+"iB", "i")))
		j.note(out, memory.line, "the run is killed at this limit, but under systemd it could first use swap")
	default:
		j.todo(j.out, memory.line, "MemoryMax is left out; set max_memory to a size such as 500MiB")
	}
}

func (j *systemdJob) convertRestart() {
	restart := j.service.last("Service.Restart")
	if restart.value == "" || restart.value == "no" {
		return
	}
	if restart.value != "on-failure" {
		j.todo(j.out, restart.line, "Restart=%.20s is left out; to repeat a run that fails, set retry", restart.value)
		return
	}
	const defaultBurst, defaultDelay = 5, 100 * time.Millisecond
	burst := j.service.last("Unit.StartLimitBurst", "Service.StartLimitBurst")
	attempts, err := strconv.ParseUint(cmp.Or(burst.value, "0"), 10, 31)
	if err != nil {
		j.rejectValue(burst, "give it a whole number")
	}
	retry := j.out.ensure("retry")
	retry.set("attempts", number(int64(cmp.Or(attempts, defaultBurst))))
	retry.set("delay", bareWord(formatDuration(cmp.Or(j.timeSpan(j.service.last("Service.RestartSec")), defaultDelay))))
	retry.set("multiplier", number(1))
	j.note(retry, restart.line, "a run ends after these attempts, but systemd went on restarting unless they all fell within StartLimitIntervalSec")
}

// unusedSettings says how to report a setting that is not converted. The first row whose pattern matches Key=value applies.
var unusedSettings = []struct {
	pattern func() *regexp.Regexp
	isTodo  bool
	// message follows the key. If it is empty, the setting describes what the job does anyway.
	message string
}{
	{lazyRegexp(`^(WantedBy=(timers|multi-user|default)\.target|Standard(Output|Error)=(journal|syslog|inherit)|StandardInput=null|RemainAfterExit=(no|false|off|0))$`), false, ""},
	{lazyRegexp(`^(Condition|Assert)`), true, "is not checked, so the job always runs; test it in the command or in a veto listener"},
	{lazyRegexp(`^On(Failure|Success)=`), true, "is left out; add a listener, or a job with after"},
	{lazyRegexp(`^On(Clock|Timezone)Change=`), true, "is left out, because there is no such trigger"},
	{lazyRegexp(`^(Requires|Requisite|Wants|BindsTo|RequiresMountsFor|After|Before|Conflicts|PartOf)=`), false, "is left out: the job does not start, stop or wait for other units"},
	{lazyRegexp(`^(WantedBy|RequiredBy)=`), false, "is left out: the job is scheduled whenever the scheduler runs"},
	{lazyRegexp(`^RemainAfterExit=`), true, "is left out: the job runs each time, but systemd started it only once until it was stopped"},
	{lazyRegexp(`^(Root(Directory|Image)|Bind(ReadOnly)?Paths|(Load|Set|Import)Credential\w*|(Runtime|State|Cache|Logs|Configuration)Directory|SupplementaryGroups|AmbientCapabilities|StandardInput\w*|UMask|PassEnvironment)=`),
		true, "is left out; provide for it in the command, if the job needs it"},
	{lazyRegexp(`^Standard(Output|Error)=`), false, "is left out: output goes to the log and the history"},
	{lazyRegexp(`^(Protect|Private|Restrict|SystemCall|Capability|NoNewPrivileges|LockPersonality|MemoryDeny|Read(Only|Write)|Inaccessible|Device|IPAddress)`), false, "is left out: the job is not sandboxed"},
	{lazyRegexp(``), false, "is left out, because it has no equivalent"},
}

func (j *systemdJob) noteUnused(u *unit) {
	for _, s := range u.unused() {
		for _, row := range unusedSettings {
			if !row.pattern().MatchString(s.shortKey() + "=" + s.value) {
				continue
			}
			if row.isTodo {
				j.todo(j.out, s.line, "%.80s %s", s.shortKey(), row.message)
			} else if row.message != "" {
				j.note(j.out, s.line, "%.80s %s", s.shortKey(), row.message)
			}
			break
		}
	}
}
