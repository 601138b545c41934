package config

import (
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

const notifyPlugin = "notify"

// notifyKeys are the data keys that each service of the notify plugin needs, and those that it also takes.
// The plugin's schema cannot say this: a conditional schema is not checked while the data has references.
var notifyKeys = map[string]struct{ required, optional []string }{
	"slack":     {required: []string{"url"}},
	"discord":   {required: []string{"url"}},
	"teams":     {required: []string{"url"}},
	"ntfy":      {required: []string{"url"}, optional: []string{"token"}},
	"telegram":  {required: []string{"token", "chat_id"}, optional: []string{"url"}},
	"pagerduty": {required: []string{"routing_key"}, optional: []string{"url"}},
}

// checkNotify checks the data of the built-in notify plugin.
func (p *parser) checkNotify(job *Job, v *data.Value) {
	if job.Plugin != notifyPlugin || p.hasDropIn(notifyPlugin) {
		return
	}
	if job.Listener == nil {
		p.report(job.PluginPos, "notify sends an event, and a job has none", "move it under listeners, or use the http plugin")
		return
	}
	reportReference(p.report, v.Get("url"), isFromRun, "could send the alert to another server", "use a literal value, or an env or file reference")
	service := v.Get("service")
	if service == nil || reportReference(p.report, service, anyRef, "cannot choose the service, because each service has its own keys", "use a literal value") {
		return
	}
	keys, known := notifyKeys[service.Text]
	if !known || p.cfg.incomplete[job] {
		return // The plugin's schema reports an unknown service.
	}
	for _, key := range []string{"url", "token", "chat_id", "routing_key"} {
		value := v.Get(key)
		required := slices.Contains(keys.required, key)
		switch {
		case value == nil && required:
			p.report(service.Pos, fmt.Sprintf("the service %s needs the key %s", service.Text, quote(key)), "add it under data")
		case value != nil && !required && !slices.Contains(keys.optional, key):
			p.report(value.Pos, fmt.Sprintf("the service %s does not use the key %s", service.Text, quote(key)), "remove it")
		}
	}
}
