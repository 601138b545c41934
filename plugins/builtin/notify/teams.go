package notify

import (
	"regexp"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/http"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/alert"
)

// teamsMaxPayload is half of the limit of 28 KB, because Teams measures a message as UTF-16.
const teamsMaxPayload = 14_000

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string    `json:"contentType"`
	Content     teamsCard `json:"content"`
}

type teamsCard struct {
	Schema  string       `json:"$schema"`
	Type    string       `json:"type"`
	Version string       `json:"version"`
	Body    []teamsBlock `json:"body"`
}

type teamsBlock struct {
	Type    string         `json:"type"`
	Spacing string         `json:"spacing,omitempty"`
	Inlines []teamsTextRun `json:"inlines"`
}

type teamsTextRun struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Weight   string `json:"weight,omitempty"`
	FontType string `json:"fontType,omitempty"`
}

// teamsMarkup matches the start of what a text run still interprets: a date function, or a mention.
var teamsMarkup = regexp.MustCompile(`(?i)(\{\{|</?)(DATE|TIME|at\b)`)

// teams sends an Adaptive Card of text runs. Unlike text blocks, they are not read as Markdown.
func teams(j *Job, _ *alert.Event, m alert.Message) (http.Job, bool) {
	card := teamsCard{Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2"}
	// Each line is a block, because not every client shows the line breaks in a text run.
	add := func(text, spacing string, run teamsTextRun) {
		run.Type = "TextRun"
		for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' }) {
			run.Text = teamsMarkup.ReplaceAllString(line, "${1}"+zeroWidthSpace+"${2}")
			card.Body = append(card.Body, teamsBlock{Type: "RichTextBlock", Spacing: spacing, Inlines: []teamsTextRun{run}})
		}
	}
	add(m.Summary, "", teamsTextRun{Weight: "bolder"})
	add(m.Details, "none", teamsTextRun{})
	for _, section := range m.Sections {
		add(section.Heading, "", teamsTextRun{Weight: "bolder"})
		add(section.Text, "none", teamsTextRun{FontType: "monospace"})
	}
	payload := encode(teamsMessage{Type: "message", Attachments: []teamsAttachment{{"application/vnd.microsoft.card.adaptive", card}}})
	return http.Job{URL: j.URL, JSON: payload}, len(payload) <= teamsMaxPayload
}
