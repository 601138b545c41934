package event

// These events tell the core that a node's config.rejected or plugin.rejected no longer holds. They are not logged, and
// no listener gets them.
const (
	// RejectionEnded is about the node's Plugin, or about its config if Plugin is empty.
	RejectionEnded Kind = "rejection.ended"
	// NodeStarted ends all rejections from the node's earlier process. The new process reports those that still hold.
	NodeStarted Kind = "node.started"
)

// IsAlert reports whether a person should be told of events of this kind. They are a listener's default events.
func (k Kind) IsAlert() bool {
	return k.Lasts() || k == JobHealthy || k == SchedulerError || k == SchedulerOutage
}

// Lasts reports whether the event is an alert about a condition that holds until something ends it.
func (k Kind) Lasts() bool {
	return k == JobFailing || k == JobOverdue || k == JobStuck || k.IsRejection()
}

// IsRejection reports whether the event says that a node has rejected its config or a plugin.
func (k Kind) IsRejection() bool { return k == ConfigRejected || k == PluginRejected }

// AlertKey returns the text that an alert shares with its reminders and with the event that ends it. It is empty for
// other events.
func (e *Event) AlertKey() string {
	prefix, name := e.AlertKeyParts()
	return prefix + name
}

// AlertKeyParts returns AlertKey in two parts, without allocating.
func (e *Event) AlertKeyParts() (prefix, name string) {
	switch {
	case e.HealthKey != "":
		return "job:", e.HealthKey
	case e.Kind == ConfigRejected || e.Kind == ConfigLoaded:
		return "config", ""
	case e.Kind == PluginRejected || e.Kind == PluginLoaded:
		return "plugin:", e.Plugin
	}
	return "", ""
}
