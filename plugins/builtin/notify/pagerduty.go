package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/http"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/alert"
)

const (
	pagerDutyURL = "https://events.pagerduty.com/v2/enqueue"
	// pagerDutyMaxField is the limit of dedup_key. The other names are kept within it too.
	pagerDutyMaxField   = 255
	pagerDutyMaxPayload = 512_000
)

type pagerDutyEvent struct {
	RoutingKey string           `json:"routing_key"`
	Action     string           `json:"event_action"`
	DedupKey   string           `json:"dedup_key"`
	Payload    pagerDutyPayload `json:"payload,omitzero"`
}

type pagerDutyPayload struct {
	Summary   string            `json:"summary"`
	Source    string            `json:"source"`
	Severity  string            `json:"severity"`
	Timestamp string            `json:"timestamp,omitempty"`
	Component string            `json:"component,omitempty"`
	Class     string            `json:"class"`
	Details   map[string]string `json:"custom_details"`
}

var pagerDutySeverities = map[string]string{"error": "error", "warn": "warning", "info": "info"}

func pagerDuty(j *Job, e *alert.Event, m alert.Message) (http.Job, bool) {
	event := pagerDutyEvent{RoutingKey: strings.TrimSpace(j.RoutingKey), Action: "resolve", DedupKey: dedupKey(e)}
	if !e.IsRecovery() {
		event.Action = "trigger"
		event.Payload = pagerDutyPayload{
			Summary:   m.Summary,
			Source:    cmp.Or(alert.Excerpt(e.Node, pagerDutyMaxField), "sidereal"),
			Severity:  pagerDutySeverities[e.Level],
			Timestamp: e.Time,
			Component: alert.Excerpt(e.Job, pagerDutyMaxField),
			Class:     e.Name,
			Details:   map[string]string{"Details": m.Details},
		}
		for _, section := range m.Sections {
			event.Payload.Details[section.Heading] = section.Text
		}
	}
	payload := encode(event)
	return http.Job{URL: cmp.Or(j.URL, pagerDutyURL), JSON: payload}, len(payload) <= pagerDutyMaxPayload
}

// dedupKey is the same for an alert, its repeats and the recovery that ends it.
func dedupKey(e *alert.Event) string {
	key := e.AlertKey
	switch {
	case key != "":
	case e.Name == "job.failing" || e.Name == "job.overdue" || e.Name == "job.healthy":
		key = "job:" + e.Job // The event was stored before events had an alert key.
	default:
		key = e.Name + ":" + e.Summary
	}
	key = "sidereal:" + key
	if len(key) > pagerDutyMaxField {
		return fmt.Sprintf("sidereal:%x", sha256.Sum256([]byte(key)))
	}
	return key
}
