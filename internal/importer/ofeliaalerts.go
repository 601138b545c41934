package importer

import (
	"net"
	"strings"
)

// ofeliaAlert is one of Ofelia's ways to report a run.
type ofeliaAlert struct {
	// name is also the prefix of the setting NAME-only-on-error.
	name string
	// The alert is on if the setting enabledBy has a value.
	enabledBy string
	convert   func(listener *node, s *section)
}

// convertAlerts adds a listener for each Slack and mail setting. A job's own replaces the global one.
func (r *ofeliaReader) convertAlerts() {
	secrets := &secretVariables{byValue: map[string]string{}, names: nameSet{}}
	for _, alert := range []ofeliaAlert{
		{"slack", "slack-webhook", func(listener *node, s *section) { r.convertSlack(listener, s, secrets) }},
		{"mail", "smtp-host", func(listener *node, s *section) { r.convertMail(listener, s, secrets) }},
	} {
		global := r.addListener(alert, &r.global, alert.name)
		except := listOf()
		for _, job := range r.sources {
			if job.out == nil {
				continue
			}
			name := job.out.get("name").value
			if own := r.addListener(alert, &job.section, name+"-"+alert.name); own != nil {
				own.ensure("match").set("job", text(globSyntax().ReplaceAllString(name, `\$0`)))
				except.children = append(except.children, text(own.get("match").get("job").value))
			}
		}
		if global != nil && len(except.children) > 0 {
			global.ensure("except").set("job", except)
		}
	}
}

var globSyntax = lazyRegexp(`[*?[\\]`)

// addListener returns nil if the section does not turn the alert on.
func (r *ofeliaReader) addListener(alert ofeliaAlert, s *section, name string) *node {
	enabledBy := s.last(alert.enabledBy)
	if enabledBy.value == "" {
		return nil
	}
	listener := &node{line: enabledBy.line, multiline: true}
	listener.set("name", text(r.names.addUnique("", name, "-")))
	events := listener.set("events", literals("run.failed", "run.interrupted"))
	if !r.isTrue(listener, s.last(alert.name+"-only-on-error")) {
		events.children = append(events.children, text("run.succeeded"))
	}
	r.noteOnce(enabledBy.line, "a listener sends a message for each run, as Ofelia did; remove its events to get one alert when a job starts to fail, and one when it recovers")
	alert.convert(listener, s)
	r.listeners = append(r.listeners, listener)
	return listener
}

func (r *ofeliaReader) convertSlack(listener *node, s *section, secrets *secretVariables) {
	listener.set("plugin", text("notify"))
	data := listener.ensure("data")
	data.set("service", text("slack"))
	data.set("url", r.withoutSecret(listener, r.single(listener, s, "slack-webhook"), secrets))
}

func (r *ofeliaReader) convertMail(listener *node, s *section, secrets *secretVariables) {
	listener.set("plugin", text("mail"))
	data := listener.ensure("data")
	server := *r.single(listener, s, "smtp-host")
	if port := r.single(listener, s, "smtp-port"); port.value != "" {
		server.value = net.JoinHostPort(server.value, port.value)
	}
	data.set("server", r.publicValue(listener, &server))
	user := r.single(listener, s, "smtp-user")
	if password := r.single(listener, s, "smtp-password"); user.value != "" && password.value != "" {
		data.set("username", r.secretValue(listener, user))
		data.set("password", r.withoutSecret(listener, password, secrets))
	} else {
		r.note(listener, server.line, "mail is sent without a login and only over TLS; if the server has no TLS, set tls: none")
	}
	for _, key := range []string{"from", "to"} {
		address := *r.single(listener, s, "email-"+key)
		if address.value == "" {
			address = setting{key: "email-" + key, value: r.variables.interpolate("${EMAIL_" + strings.ToUpper(key) + "}"), line: server.line}
		}
		if key == "from" && strings.Contains(address.value, "%s") {
			address.value = strings.ReplaceAll(address.value, "%s", "sidereal")
			r.todo(listener, address.line, "Ofelia replaced %%s in email-from with its host name; check from")
		}
		data.set(key, r.publicValue(listener, &address))
	}
	if skip := s.last("smtp-tls-skip-verify"); r.isTrue(listener, skip) {
		r.todo(listener, skip.line, "smtp-tls-skip-verify is left out, because the certificate is always verified; set ca to the server's certificate")
	}
}

// secretVariables has the name of the environment variable that replaces each secret in the source.
type secretVariables struct {
	byValue map[string]string
	names   nameSet
}

// withoutSecret returns a reference in place of a secret, so that the secret is not copied to the output.
func (r *ofeliaReader) withoutSecret(n *node, s *setting, secrets *secretVariables) *node {
	if _, whole := r.variables.wholeName(s.value); whole {
		return r.secretValue(n, s)
	}
	if secrets.byValue[s.value] == "" {
		secrets.byValue[s.value] = secrets.names.addUnique("", strings.ToUpper(strings.ReplaceAll(s.key, "-", "_")), "_")
	}
	r.todo(n, s.line, "%s is a secret, so it is not copied; set %s to it in the scheduler's environment", s.key, secrets.byValue[s.value])
	return template{"", "env:" + secrets.byValue[s.value], ""}.node()
}
