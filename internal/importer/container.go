package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// readPod converts a pod's first container to the job's command.
func (m *manifestReader) readPod(job *node, pod *object) {
	containers := pod.get("containers").items()
	if len(containers) == 0 {
		m.reject(pod.line, "this CronJob has no container", "set spec.jobTemplate.spec.template.spec.containers")
		return
	}
	main := containers[0]
	main.get("name")
	pod.get("restartPolicy") // Mark it as visited. backoffLimit decides the retries for both of its values.

	user := m.readUser(job, main, pod)
	env := m.readEnv(job, main, user != "")
	m.readCommand(job, main, env)
	if dir := main.get("workingDir").text(); dir != "" {
		job.set("dir", literal(dir))
	} else if user != "" { // That user may not be allowed to enter the config's folder.
		job.set("dir", text("/"))
		m.noteOnce(main.line, "a job with runAsUser and no workingDir starts in /, not in its image's WORKDIR")
	} else {
		m.noteOnce(main.line, "a job with no workingDir starts in the config's folder, not in its image's WORKDIR")
	}
	env.addTo(job, "env")
	if user != "" {
		job.set("user", text(user))
	}
	m.readGracePeriod(job, pod)
	for _, other := range slices.Concat(pod.get("initContainers").items(), containers[1:]) {
		m.todo(job, other.line, "the container %q (image %s) is not run; a job has one command", other.get("name").text(), other.get("image").text())
		other.visited = nil // The TODO covers all of its keys.
	}
}

// securitySetting returns the container's setting, or else the pod's.
func securitySetting(container, pod *object, key string) *object {
	own := container.get("securityContext", key)
	if shared := pod.get("securityContext", key); own.missing() {
		return shared
	}
	return own
}

// readUser returns the value of the job's user key, or "" if the manifest names no user.
func (m *manifestReader) readUser(job *node, container, pod *object) string {
	uid := securitySetting(container, pod, "runAsUser")
	gid := securitySetting(container, pod, "runAsGroup")
	nonRoot := securitySetting(container, pod, "runAsNonRoot")
	if nonRoot.isTrue() && uid.intOr(0) == 0 {
		m.todo(job, nonRoot.line, "runAsNonRoot is not enforced; set user, so that this job does not run as root")
	}
	if uid.missing() {
		m.noteOnce(container.line, "a job with no runAsUser runs as the scheduler's user, not as its image's USER")
		if !gid.missing() {
			m.todo(job, gid.line, "runAsGroup is left out, because there is no runAsUser; write user: USER:%d", gid.intOr(0))
		}
		return ""
	}
	m.noteOnce(uid.line, needsRoot)
	if gid.missing() {
		m.note(job, uid.line, "without runAsGroup, Kubernetes used the user's group in the image, or group 0; write user: \"%d:GID\" if this job relies on it", uid.intOr(0))
		return strconv.FormatInt(uid.intOr(0), 10)
	}
	return fmt.Sprintf("%d:%d", uid.intOr(0), gid.intOr(0))
}

func (m *manifestReader) readGracePeriod(job *node, pod *object) {
	const defaultSeconds = 30
	period := pod.get("terminationGracePeriodSeconds")
	seconds := period.intOr(defaultSeconds)
	grace := job.set("kill_grace", bareWord(formatDuration(time.Duration(max(1, seconds))*time.Second)))
	if seconds == 0 {
		m.note(grace, period.line, "terminationGracePeriodSeconds was 0, but kill_grace must be positive, so it is 1s")
	}
}

func (m *manifestReader) readCommand(job *node, container *object, env *environment) {
	image := container.get("image")
	program := container.get("command").items()
	words := listOf()
	for _, item := range slices.Concat(program, container.get("args").items()) {
		words.children = append(words.children, m.expand(job, item, env).node())
	}
	if len(program) > 0 {
		m.todo(job.set("command", words), image.line,
			"this ran in the image %s, but now runs on the scheduler's machine; check that its programs are installed there and that its paths are safe", image.text())
		return
	}
	arguments := "no arguments"
	if len(words.children) > 0 {
		quoted := make([]string, len(words.children))
		for i, word := range words.children {
			quoted[i] = quote(word.value, true)
		}
		arguments = "the arguments [" + strings.Join(quoted, ", ") + "]"
	}
	command := job.set("command", failingCommand("give this job a command in place of the image "+image.text()))
	m.todo(command, image.line, "this ran the entrypoint of the image %s, with %s; the job fails until you set command", image.text(), arguments)
}

// environment is a container's variables.
type environment struct {
	orderedMap
	values map[string]template
	// hasEnvFrom is set if envFrom adds variables, whose names are unknown.
	hasEnvFrom bool
}

// readEnv reads a container's variables. A job with its own user does not inherit the scheduler's.
func (m *manifestReader) readEnv(job *node, container *object, hasUser bool) *environment {
	env := &environment{values: map[string]template{}}
	for _, from := range container.get("envFrom").items() {
		env.hasEnvFrom = true
		source := fmt.Sprintf("ConfigMap %q", from.get("configMapRef", "name").text())
		if secret := from.get("secretRef"); !secret.missing() {
			source = fmt.Sprintf("Secret %q", secret.get("name").text())
		}
		if hasUser {
			m.todo(job, from.line, "set the variables of the %s in the scheduler's environment, and list each under env as NAME: ${env:NAME}, because a job with another user does not inherit them", source)
		} else {
			m.todo(job, from.line, "set the variables of the %s in the scheduler's environment, which commands inherit", source)
		}
	}
	for _, item := range container.get("env").items() {
		name := item.get("name").text()
		from := item.get("valueFrom")
		var notes node
		if from.missing() {
			env.values[name] = m.expand(&notes, item.get("value"), env)
		} else {
			env.values[name] = template{"", "env:" + m.externalVariable(&notes, name, from), ""}
		}
		value := env.values[name].node()
		value.comments = notes.comments
		value.line = item.line
		env.put(name, value)
	}
	return env
}

var notInVariable = lazyRegexp(`^\d|\W`)

// externalVariable returns the name of the scheduler's variable that replaces a value from the
// cluster, such as a Secret. It adds a TODO to set the variable.
func (m *manifestReader) externalVariable(n *node, name string, from *object) string {
	var source, fallback string
	for _, kind := range [][2]string{{"secretKeyRef", "Secret"}, {"configMapKeyRef", "ConfigMap"}} {
		if ref := from.get(kind[0]); !ref.missing() {
			source = fmt.Sprintf("the key %q of the %s %q", ref.get("key").text(), kind[1], ref.get("name").text())
			if ref.get("optional").isTrue() {
				fallback = ":-"
			}
		}
	}
	if source == "" {
		source = "the pod's " + cmp.Or(from.get("fieldRef", "fieldPath").text(), from.get("resourceFieldRef", "resource").text(), "value for "+name)
	}
	// Two jobs may use one name for different secrets.
	id := source
	if group := m.jobs[len(m.jobs)-1].get("group"); group != nil {
		id += " in " + group.value
	}
	if m.variables[id] == "" {
		m.variables[id] = m.variableNames.addUnique("", cmp.Or(notInVariable().ReplaceAllString(name, "_"), "_"), "_")
	}
	if fallback != "" {
		source += "; without it, the job's variable is empty instead of unset"
	}
	m.todo(n, from.line, "in the scheduler's environment, set %s to %s", m.variables[id], source)
	return m.variables[id] + fallback
}

var (
	expansion    = lazyRegexp(`\$\$|\$\([^)]*\)`)
	upperCase    = lazyRegexp(`^[A-Z_][A-Z\d_]*$`)
	variableName = lazyRegexp(`^[A-Za-z_][\w.-]*$`)
	// serviceVariable matches the variables that the kubelet adds for each Service.
	serviceVariable = lazyRegexp(`^[A-Z][A-Z\d_]*_SERVICE_(HOST|PORT(_[A-Z\d_]+)?)$`)
)

// expand substitutes variables as the kubelet does: $$ becomes $, and $(NAME) becomes the
// variable's value if it is defined.
func (m *manifestReader) expand(n *node, o *object, env *environment) template {
	source := o.text()
	var result template
	var pending strings.Builder
	done := 0
	for _, at := range expansion().FindAllStringIndex(source, -1) {
		pending.WriteString(source[done:at[0]])
		done = at[1]
		for i, part := range m.lookUp(n, o.line, source[at[0]:at[1]], env) {
			if !m.addSize(o.line, len(part)+partCost) {
				return template{""}
			}
			if i%2 == 0 {
				pending.WriteString(part)
				continue
			}
			result = append(result, pending.String(), part)
			pending.Reset()
		}
	}
	return append(result, pending.String()+source[done:])
}

func (m *manifestReader) lookUp(n *node, line int, token string, env *environment) template {
	if token == "$$" {
		return template{"$"}
	}
	name := token[len("$(") : len(token)-1]
	if value, ok := env.values[name]; ok {
		return value
	}
	switch {
	case env.hasEnvFrom && upperCase().MatchString(name):
		m.todo(n, line, "%s is assumed to come from envFrom; set it in the scheduler's environment", token)
		return template{"", "env:" + name, ""}
	case serviceVariable().MatchString(name):
		m.todo(n, line, "%s is assumed to come from a Service; set it in the scheduler's environment", token)
		return template{"", "env:" + name, ""}
	case env.hasEnvFrom && variableName().MatchString(name):
		m.note(n, line, "%s is kept as text; if it comes from envFrom, write it as an ${env:} reference", token)
	}
	return template{token}
}
