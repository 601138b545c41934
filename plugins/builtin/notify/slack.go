package notify

import (
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/http"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/alert"
)

// slackMaxText is Slack's limit for a text object. The whole message is kept within it.
const slackMaxText = 3000

type slackMessage struct {
	// Text is shown in notifications.
	Text        string         `json:"text"`
	Markdown    bool           `json:"mrkdwn"`
	UnfurlLinks bool           `json:"unfurl_links"`
	UnfurlMedia bool           `json:"unfurl_media"`
	Blocks      []slackElement `json:"blocks"`
}

type slackElement struct {
	Type     string         `json:"type"`
	Elements []slackElement `json:"elements,omitempty"`
	Text     string         `json:"text,omitempty"`
	Style    slackStyle     `json:"style,omitzero"`
}

type slackStyle struct {
	Bold bool `json:"bold"`
}

var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slack uses a rich text block. Its text is literal: mentions, links and styles are separate elements.
func slack(j *Job, _ *alert.Event, m alert.Message) (http.Job, bool) {
	block := slackElement{Type: "rich_text"}
	add := func(kind, text string, style slackStyle) {
		block.Elements = append(block.Elements, slackElement{Type: kind, Elements: []slackElement{{Type: "text", Text: text, Style: style}}})
	}
	add("rich_text_section", m.Summary+"\n", slackStyle{Bold: true})
	add("rich_text_section", m.Details, slackStyle{})
	for _, section := range m.Sections {
		add("rich_text_section", section.Heading, slackStyle{Bold: true})
		add("rich_text_preformatted", section.Text, slackStyle{})
	}
	payload := slackMessage{Text: slackEscaper.Replace(m.Summary), Blocks: []slackElement{block}}
	return http.Job{URL: j.URL, JSON: encode(payload)}, utf16Length(m.Summary+m.Body()) <= slackMaxText
}
