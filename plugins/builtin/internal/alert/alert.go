// Package alert turns a listener's event into the plain text that notify and mail send.
package alert

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

const (
	// FullSize is the size for Message that leaves a typical event whole.
	FullSize = 16 << 10

	maxSummary     = 500
	maxOutputLines = 20
)

// Event has the fields of an event that a message uses.
type Event struct {
	Time        string       `json:"time"`
	Level       string       `json:"level"`
	Name        string       `json:"event"`
	Summary     string       `json:"summary"`
	Job         string       `json:"job"`
	Trigger     string       `json:"trigger"`
	Run         string       `json:"run"`
	ScheduledAt string       `json:"scheduled_at"`
	Attempt     int          `json:"attempt"`
	Node        string       `json:"node"`
	Count       int64        `json:"count"`
	Error       string       `json:"error"`
	Output      string       `json:"output"`
	Inputs      input.Values `json:"inputs"`
	Key         string       `json:"key"`
	AlertKey    string       `json:"alert_key"`
	Partition   string       `json:"partition"`
	Partitions  []string     `json:"partitions"`

	stateDir string
}

// Read returns the event of a listener's run.
func Read(run *sdk.Run) (*Event, error) {
	e := &Event{stateDir: run.StateDir}
	if err := json.Unmarshal(run.Event, e); err != nil {
		return nil, fmt.Errorf("cannot read the event: %w", err)
	}
	e.Error = clean(e.Error)
	e.Output = clean(e.Output)
	if e.Node == "" {
		// The reader still needs to know where to run the command.
		e.Node, _ = os.Hostname()
	}
	return e, nil
}

// IsRecovery reports whether the event ends the alert that has the same AlertKey.
func (e *Event) IsRecovery() bool {
	return e.Name == "job.healthy" || e.Name == "config.loaded" || e.Name == "plugin.loaded"
}

// Message is plain text with no control characters except line breaks and tabs.
type Message struct {
	// Summary is one line.
	Summary string
	// Details has a line such as "Job: backup" for each field of the event.
	Details string
	// Sections follow the details. None is empty.
	Sections []Section
}

// Section is text to show in a fixed-width font, under a heading that never contains a job's text.
type Section struct{ Heading, Text string }

// Message describes the event. The output is cut to size bytes, and the other parts to
// fractions of that. The command is never cut.
func (e *Event) Message(size int) Message {
	m := Message{Summary: Excerpt(e.Summary, min(size/2, maxSummary)), Details: e.details(size / 4)}
	add := func(heading, text string) {
		if text != "" {
			m.Sections = append(m.Sections, Section{heading, text})
		}
	}
	if !strings.Contains(m.Summary, e.Error) {
		add("Cause", cut(e.Error, size/2))
	}
	if !e.IsRecovery() {
		add("Output", lastLines(e.Output, size))
	}
	add("Next step", e.command())
	return m
}

// details cuts each value to size bytes.
func (e *Event) details(size int) string {
	var lines []string
	add := func(name, value string) {
		if value != "" {
			lines = append(lines, name+": "+Excerpt(value, size))
		}
	}
	add("Job", e.Job)
	if len(e.Partitions) > 1 {
		lines = append(lines, "Partitions: "+e.listPartitions(size))
	}
	add("Partition", e.Partition) // The details below are about this one.
	add("Trigger", e.Trigger)
	add("Node", e.Node)
	add("Scheduled", e.ScheduledAt)
	if e.ScheduledAt == "" {
		add("Time", e.Time)
	}
	if e.Attempt > 1 {
		add("Attempt", strconv.Itoa(e.Attempt))
	}
	add("Key", e.Key)
	var inputs []string
	for _, name := range slices.Sorted(maps.Keys(e.Inputs)) {
		inputs = append(inputs, name+"="+e.Inputs.Text(name))
	}
	add("Inputs", strings.Join(inputs, ", "))
	return strings.Join(lines, "\n")
}

// listPartitions names the partitions that fit in about size bytes, and counts the rest.
func (e *Event) listPartitions(size int) string {
	size -= len(" and 1000000 more")
	text := Excerpt(e.Partitions[0], size)
	listed := 1
	for _, name := range e.Partitions[1:] {
		longer := text + ", " + oneLine(name)
		if len(longer) > size {
			break
		}
		text = longer
		listed++
	}
	if others := max(int(e.Count), len(e.Partitions)) - listed; others > 0 {
		text += fmt.Sprintf(" and %d more", others)
	}
	return text
}

// Body returns the details and the sections as one text.
func (m Message) Body() string {
	parts := []string{m.Details}
	for _, section := range m.Sections {
		parts = append(parts, section.Heading+":\n"+section.Text)
	}
	return strings.Join(parts, "\n\n")
}
