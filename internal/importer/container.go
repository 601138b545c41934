package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// readPod takes what runs from a pod's first container.
func (m *manifests) readPod(job *node, pod *object) {
	containers := pod.get("containers").items()
	if len(containers) == 0 {
		m.refuse(pod.line, "this CronJob has no container", "set spec.jobTemplate.spec.template.spec.containers")
		return
	}
	main := containers[0]
	main.get("name")
	pod.get("restartPolicy") // Either way, backoffLimit decides.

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
		other.read = nil // All of it is left out.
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
func (m *manifests) readUser(job *node, container, pod *object) string {
	uid := securitySetting(container, pod, "runAsUser")
	gid := securitySetting(container, pod, "runAsGroup")
	nonRoot := securitySetting(container, pod, "runAsNonRoot")
	if nonRoot.isTrue() && uid.count(0) == 0 {
		m.todo(job, nonRoot.line, "runAsNonRoot is not enforced; set user, so that this job does not run as root")
	}
	if uid.missing() {
		m.noteOnce(container.line, "a job with no runAsUser runs as the scheduler's user, not as its image's USER")
		if !gid.missing() {
			m.todo(job, gid.line, "runAsGroup is left out, since there is no runAsUser; write user: USER:%d", gid.count(0))
		}
		return ""
	}
	m.noteOnce(uid.line, needsRoot)
	if gid.missing() {
		m.note(job, uid.line, "with no runAsGroup, the group was the user's in the image, or else 0; write user: \"%d:GID\" if this job relies on it", uid.count(0))
		return strconv.FormatInt(uid.count(0), 10)
	}
	return fmt.Sprintf("%d:%d", uid.count(0), gid.count(0))
}

func (m *manifests) readGracePeriod(job *node, pod *object) {
	const defaultSeconds = 30
	period := pod.get("terminationGracePeriodSeconds")
	seconds := period.count(defaultSeconds)
	grace := job.set("kill_grace", word(elapsed(time.Duration(max(1, seconds))*time.Second)))
	if seconds == 0 {
		m.note(grace, period.line, "terminationGracePeriodSeconds is raised from 0, since kill_grace must be longer than that")
	}
}

func (m *manifests) readCommand(job *node, container *object, env *environment) {
	image, program := container.get("image"), container.get("command").items()
	words := listOf()
	for _, item := range slices.Concat(program, container.get("args").items()) {
		words.children = append(words.children, m.expand(job, item, env).node())
	}
	if len(program) > 0 {
		m.todo(job.set("command", words), image.line,
			"this ran in the image %s, and now runs beside the scheduler, on its files; see that its programs are there, and that its paths are safe", image.text())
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
	command := job.set("command", failing("give this job a command in place of the image "+image.text()))
	m.todo(command, image.line, "this ran the entrypoint of the image %s, with %s; the job fails until command names it", image.text(), arguments)
}

// template is text and the names of the scheduler's variables by turns, with text first and last.
type template []string

func (t template) node() *node {
	if len(t) == 1 {
		return literal(t[0])
	}
	var b strings.Builder
	for i, part := range t {
		if i%2 == 0 {
			b.WriteString(escape(part))
		} else {
			b.WriteString("${env:" + part + "}")
		}
	}
	return text(b.String())
}

// environment is a container's variables.
type environment struct {
	table
	values map[string]template
	// open is set if envFrom adds variables whose names are unknown.
	open bool
}

// readEnv reads a container's variables. A job with its own user does not inherit the scheduler's.
func (m *manifests) readEnv(job *node, container *object, hasUser bool) *environment {
	env := &environment{values: map[string]template{}}
	for _, from := range container.get("envFrom").items() {
		env.open = true
		source := fmt.Sprintf("ConfigMap %q", from.get("configMapRef", "name").text())
		if secret := from.get("secretRef"); !secret.missing() {
			source = fmt.Sprintf("Secret %q", secret.get("name").text())
		}
		if hasUser {
			m.todo(job, from.line, "give the scheduler the variables of the %s, and list each under env as NAME: ${env:NAME}, since a job with another user does not inherit them", source)
		} else {
			m.todo(job, from.line, "give the scheduler the variables of the %s, which commands inherit from it", source)
		}
	}
	for _, item := range container.get("env").items() {
		name, from := item.get("name").text(), item.get("valueFrom")
		var notes node
		if from.missing() {
			env.values[name] = m.expand(&notes, item.get("value"), env)
		} else {
			env.values[name] = template{"", m.outside(&notes, name, from), ""}
		}
		value := env.values[name].node()
		value.comments, value.line = notes.comments, item.line
		env.put(name, value)
	}
	return env
}

var notInVariable = pattern(`^\d|\W`)

// outside names the scheduler's variable that is to hold a value from the cluster.
func (m *manifests) outside(n *node, name string, from *object) string {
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
		m.variables[id] = m.taken.claim("", cmp.Or(notInVariable().ReplaceAllString(name, "_"), "_"), "_")
	}
	if fallback != "" {
		source += "; without it, the job's variable is empty instead of unset"
	}
	m.todo(n, from.line, "set %s for the scheduler, to %s", m.variables[id], source)
	return m.variables[id] + fallback
}

var (
	expansion    = pattern(`\$\$|\$\([^)]*\)`)
	upperCase    = pattern(`^[A-Z_][A-Z\d_]*$`)
	variableName = pattern(`^[A-Za-z_][\w.-]*$`)
	// serviceVariable matches the variables that the kubelet adds for each Service.
	serviceVariable = pattern(`^[A-Z][A-Z\d_]*_SERVICE_(HOST|PORT(_[A-Z\d_]+)?)$`)
)

// expand does what the kubelet does: $$ is $, and $(NAME) is a variable if there is one.
func (m *manifests) expand(n *node, o *object, env *environment) template {
	source := o.text()
	var result template
	var pending strings.Builder
	done := 0
	for _, at := range expansion().FindAllStringIndex(source, -1) {
		pending.WriteString(source[done:at[0]])
		done = at[1]
		for i, part := range m.lookUp(n, o.line, source[at[0]:at[1]], env) {
			if !m.spend(o.line, len(part)+partCost) {
				return template{""}
			}
			if i%2 == 0 {
				pending.WriteString(part)
				continue
			}
			before := pending.String()
			if trimmed := strings.TrimRight(before, "$"); trimmed != before {
				// Before a reference, a $ would escape it. A default can hold one.
				result = append(result, trimmed, "SIDEREAL_UNSET:-"+before[len(trimmed):])
				before = ""
			}
			result = append(result, before, part)
			pending.Reset()
		}
	}
	return append(result, pending.String()+source[done:])
}

func (m *manifests) lookUp(n *node, line int, token string, env *environment) template {
	if token == "$$" {
		return template{"$"}
	}
	name := token[len("$(") : len(token)-1]
	if value, ok := env.values[name]; ok {
		return value
	}
	switch {
	case env.open && upperCase().MatchString(name):
		m.todo(n, line, "%s is taken to come from envFrom; set it for the scheduler", token)
		return template{"", name, ""}
	case serviceVariable().MatchString(name):
		m.todo(n, line, "%s is taken to come from a Service; set it for the scheduler", token)
		return template{"", name, ""}
	case env.open && variableName().MatchString(name):
		m.note(n, line, "%s is kept as text; if it comes from envFrom, write it as an ${env:} reference", token)
	}
	return template{token}
}
