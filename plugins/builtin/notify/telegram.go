package notify

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/http"
	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/alert"
)

const (
	telegramURL     = "https://api.telegram.org"
	telegramMaxText = 4096
)

type telegramMessage struct {
	ChatID      string              `json:"chat_id"`
	Text        string              `json:"text"`
	Entities    []telegramEntity    `json:"entities"`
	LinkPreview telegramLinkPreview `json:"link_preview_options"`
}

// telegramEntity formats a range of the text, which is counted in UTF-16 code units.
type telegramEntity struct {
	Type   string `json:"type"`
	Offset int    `json:"offset"`
	Length int    `json:"length"`
}

type telegramLinkPreview struct {
	Disabled bool `json:"is_disabled"`
}

// add appends text, and formats it as that kind of entity.
func (m *telegramMessage) add(kind, separator, text string) {
	m.Text += separator
	m.Entities = append(m.Entities, telegramEntity{Type: kind, Offset: utf16Length(m.Text), Length: utf16Length(text)})
	m.Text += text
}

// telegram marks all of a job's text as code. Anywhere else, Telegram finds mentions, bot commands and links by itself.
func telegram(j *Job, _ *alert.Event, m alert.Message) (http.Job, bool) {
	payload := telegramMessage{ChatID: j.ChatID, LinkPreview: telegramLinkPreview{Disabled: true}}
	payload.add("code", "", m.Summary)
	payload.add("pre", "\n", m.Details)
	for _, section := range m.Sections {
		payload.add("bold", "\n", section.Heading)
		payload.add("pre", "\n", section.Text)
	}
	server := strings.TrimRight(strings.TrimSpace(cmp.Or(j.URL, telegramURL)), "/")
	address := server + "/bot" + url.PathEscape(strings.TrimSpace(j.Token)) + "/sendMessage"
	return http.Job{URL: address, JSON: encode(payload)}, utf16Length(payload.Text) <= telegramMaxText
}
