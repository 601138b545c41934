package mail

import (
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/plugins/builtin/internal/remotetest"
	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

type data = remotetest.Data

func to(address string, more data) data {
	d := data{"server": address, "from": "jobs@example.com", "to": "ops@example.com"}
	maps.Copy(d, more)
	return d
}

// expect runs a job against r. Its error must hold the given text and no password.
func expect(t *testing.T, r *relay, d data, dir string, want remotetest.Outcome, text string) heard {
	t.Helper()
	got, err := remotetest.Run(t.Context(), t, new(Job), to(r.start(t), d), sdk.Run{Dir: dir})
	if got != want || err != nil && (!strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "hunter2")) {
		t.Errorf("%v: %s (%v), want %s (%s)", d, got, err, want, text)
	}
	return r.stop()
}

// deliver returns the message as its reader sees it.
func deliver(t *testing.T, d data) (h heard, header mail.Header, subject, body string) {
	t.Helper()
	d["tls"] = "none"
	h = expect(t, new(relay), d, "", "ok", "")
	for line := range strings.Lines(h.message) {
		if len(line) > 998 || strings.ContainsFunc(line, func(r rune) bool { return r > '~' }) {
			t.Errorf("not every server carries the line %.40q", line)
		}
	}
	message, err := mail.ReadMessage(strings.NewReader(h.message))
	if err != nil {
		t.Fatal(err)
	}
	subject, err = new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	content, bodyErr := io.ReadAll(quotedprintable.NewReader(message.Body))
	if err := errors.Join(err, bodyErr); err != nil {
		t.Fatal(err)
	}
	return h, message.Header, subject, string(content)
}

func TestMessage(t *testing.T) {
	text := remotetest.Awkward + strings.Repeat("x", 2000) + " \n"
	h, header, subject, body := deliver(t, data{
		"from": "Jörg <jobs@example.com>", "to": []string{"a@example.com, B <b@example.com>", ""}, "cc": "c@example.com\n", "body": text,
	})
	if want := []string{"FROM:<jobs@example.com>", "TO:<a@example.com>", "TO:<b@example.com>", "TO:<c@example.com>"}; !slices.Equal(h.envelope, want) {
		t.Errorf("the envelope is %q", h.envelope)
	}
	if from, err := header.AddressList("From"); err != nil || from[0].Name != "Jörg" || subject != "g/j" || body != text {
		t.Errorf("the message is\n%s", h.message)
	}
	for name, want := range map[string]string{"Message-Id": "<r1@example.com>", "Cc": "<c@example.com>", "Content-Type": "text/plain; charset=UTF-8"} {
		if got := header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestSubjects(t *testing.T) {
	for text, want := range map[string]string{
		remotetest.Awkward:                strings.ReplaceAll(remotetest.Awkward, "\n", " "),
		"a\r\nBcc: x@example.com\r\n\r\n": "a Bcc: x@example.com",
		"file =?utf-8?q?a=0Ab?= is bad":   "file =?utf-8?q?a=0Ab?= is bad",
		strings.Repeat("x", 5000):         strings.Repeat("x", 499) + "…",
	} {
		if h, header, got, _ := deliver(t, data{"subject": text}); got != want || len(h.envelope) != 2 || header["Bcc"] != nil {
			t.Errorf("the subject is %q, want %q, in\n%s", got, want, h.message)
		}
	}
}

func TestBadDataSendsNothing(t *testing.T) {
	for text, d := range map[string]data{
		"to contains a line break":   {"to": "a@example.com\r\nBcc: x@example.com"},
		"from contains a line break": {"from": "\"a\nb\" <a@example.com>"},
		`cc: "ops" is not an`:        {"cc": "ops"},
		"from must be one":           {"from": "a@example.com, b@example.com"},
		"to is empty":                {"to": []string{}},
		"sent unencrypted":           {"tls": "none", "username": "u", "password": "hunter2"},
		"needs both":                 {"password": "hunter2"},
	} {
		if h := expect(t, new(relay), d, "", "permanent", text); h.inClear != nil {
			t.Errorf("%v: sent %q", d, h.inClear)
		}
	}
}

func TestLoginIsEncrypted(t *testing.T) {
	config, dir := remotetest.Certificate(t)
	for _, c := range []struct {
		relay   *relay
		data    data
		text    string // Of the error, if there is to be one.
		inClear string
	}{
		{&relay{tls: config, mechanism: "LOGIN PLAIN"}, data{"ca": "ca.pem"}, "", "EHLO STARTTLS"},
		{&relay{tls: config, mechanism: "LOGIN"}, data{"ca": "ca.pem"}, "", "EHLO STARTTLS"},
		{&relay{tls: config, mechanism: "PLAIN", implicit: true}, data{"ca": "ca.pem", "tls": "implicit"}, "", ""},
		{&relay{tls: config, mechanism: "PLAIN"}, data{}, "certificate", "EHLO STARTTLS"},
		{&relay{tls: config, mechanism: "PLAIN", implicit: true}, data{"tls": "implicit"}, "certificate", ""},
		{&relay{mechanism: "PLAIN"}, data{}, "tls: none", "EHLO"},
	} {
		c.data["username"], c.data["password"] = "u", "hunter2"
		want, login := remotetest.Outcome("ok"), "u:hunter2"
		if c.text != "" {
			want, login = "failed", ""
		}
		h := expect(t, c.relay, c.data, dir, want, c.text)
		if h.login != login || strings.Join(h.inClear, " ") != c.inClear || (h.message != "") != (want == "ok") {
			t.Errorf("%v: the server heard %+v", c.data, h)
		}
	}
}

func TestReplies(t *testing.T) {
	config, dir := remotetest.Certificate(t)
	for _, c := range []struct {
		verb, reply string
		want        remotetest.Outcome
	}{
		{"AUTH", "535 wrong password", "permanent"},
		{"AUTH", "454 try later", "failed"},
		{"MAIL", "553 not yours", "permanent"},
		{"RCPT", "550 no such user", "permanent"},
		{"RCPT", "450 greylisted", "failed"},
		{".", "554 spam", "permanent"},
		{".", "452 full", "failed"},
		{".", "", "failed"},
		{"QUIT", "", "ok"},
	} {
		r := &relay{tls: config, mechanism: "PLAIN", replies: map[string]string{c.verb: c.reply}}
		code, _, _ := strings.Cut(c.reply, " ")
		expect(t, r, data{"ca": "ca.pem", "username": "u", "password": "hunter2"}, dir, c.want, code)
	}
}

func TestTimeoutAndCancel(t *testing.T) {
	expect(t, &relay{stall: func() {}}, data{"timeout": "100ms"}, "", "failed", "within 100ms")
	ctx, cancel := context.WithCancel(t.Context())
	d := to((&relay{stall: cancel}).start(t), data{"timeout": "1h"})
	if _, err := remotetest.Run(ctx, t, new(Job), d, sdk.Run{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled run ended with %v", err)
	}
}

func TestServerDefaults(t *testing.T) {
	for _, c := range []struct {
		job  Job
		want server
	}{
		{Job{Server: "mx"}, server{"mx", "587", StartTLS}},
		{Job{Server: "mx:25"}, server{"mx", "25", StartTLS}},
		{Job{Server: "[::1]:465"}, server{"::1", "465", Implicit}},
		{Job{Server: "mx:465", TLS: StartTLS}, server{"mx", "465", StartTLS}},
		{Job{Server: "mx", TLS: Implicit}, server{"mx", "465", Implicit}},
		{Job{Server: "mx", TLS: None}, server{"mx", "25", None}},
		{Job{Server: "smtp://mx"}, server{}},
		{Job{Server: "u:p@mx"}, server{}},
		{Job{Server: "mx:smtp"}, server{}},
	} {
		if got, err := c.job.server(); got != c.want || (err != nil) != (c.want == server{}) {
			t.Errorf("%s: %+v (%v)", c.job.Server, got, err)
		}
	}
}

func TestAVetoHasItsOwnMessageID(t *testing.T) {
	job, ids := Job{From: "jobs@example.com", To: Addresses{"ops@example.com"}}, map[string]bool{}
	for _, listener := range []string{"", "guard", "guard", "other guard"} {
		message, err := job.message(&sdk.Run{ID: "r1", Veto: listener != "", Listener: listener})
		if err != nil {
			t.Fatal(err)
		}
		ids[message.GetMessageID()] = true
	}
	if len(ids) != 3 {
		t.Errorf("a job and two listeners have the ids %v", ids)
	}
}

func TestOneRefusedRecipientDoesNotStopTheOthers(t *testing.T) {
	for _, c := range []struct {
		reply       string
		lastAttempt bool
		want        remotetest.Outcome
		sent        bool
	}{
		{"550 no such user", false, "permanent", true},
		{"450 greylisted", false, "failed", false},
		{"450 greylisted", true, "permanent", true},
	} {
		r := &relay{replies: map[string]string{"RCPT TO:<gone@example.com>": c.reply}}
		d := to(r.start(t), data{"tls": "none", "to": "gone@example.com, ops@example.com"})
		got, err := remotetest.Run(t.Context(), t, new(Job), d, sdk.Run{LastAttempt: c.lastAttempt})
		if got != c.want || !strings.Contains(err.Error(), "gone@example.com") {
			t.Errorf("%+v: %s (%v)", c, got, err)
		}
		if sent := r.stop().message != ""; sent != c.sent {
			t.Errorf("%+v: sent is %t", c, sent)
		}
	}
}
