//go:build linux

package e2e

import (
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"strings"
	"testing"
)

// specialChars is a valid file name that a shell, a template or a header would alter or interpret.
const specialChars = "a \"b\" 'c' $(touch hit) `touch hit` ${file:key} ${env:HOME} %41+&=#é\\n\n.\nBcc: x@example.com"

func TestSpecialCharactersAreNotInterpreted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ section, cause, reference string }{
		"input":     {"", "inputs: [text]", "${input:text}"},
		"file name": {"", "watch: in/*, settle: 50ms", "${run:file}"},
		"error":     {"listeners:", "events: [run.failed]", "${event:error}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTestDir(t, strings.NewReplacer("SECTION", c.section, "CAUSE", c.cause, "TEXT", `"`+c.reference+`"`).Replace(`jobs:
  - {name: fails, plugin: probe, inputs: [text], data: {do: fail, say: "${input:text}"}}
SECTION
  - {name: argument, CAUSE, command: [sh, -c, 'printf %s "$1" > argument', sh, TEXT]}
  - {name: variable, CAUSE, command: 'printf %s "$T" > variable', env: {T: TEXT}}
  - {name: web, CAUSE, plugin: http, data: {url: "${env:HOOK}", query: {q: TEXT}, json: {text: TEXT}}}
  - {name: header, CAUSE, plugin: http, data: {url: "${env:HOOK}", headers: {X-Text: TEXT}}}
  - name: mail
    <<: {CAUSE}
    plugin: mail
    data: {server: "${env:SMTP}", tls: none, from: a@example.com, to: b@example.com, subject: TEXT, body: TEXT}
`))
			web, messages := s.hook("HOOK"), s.startSMTPServer()
			s.write("key", "not to be read")
			e, want := s.start(), specialChars
			switch name {
			case "input":
				for _, job := range []string{"argument", "variable", "web", "header", "mail"} {
					s.output("trigger", job, "--input", "text="+specialChars)
				}
			case "file name":
				s.write("in/"+specialChars, "")
				want = s.path("in/" + specialChars)
			case "error":
				s.output("trigger", "fails", "--input", "text="+specialChars)
				want = "failed with " + specialChars
			}
			for _, job := range []string{"argument", "variable"} {
				e.await(succeeded(job))
				equal(t, job, readFile(t, s.path(job)), want)
			}
			e.await(event{Event: "run.failed", Job: "header", Error: "contains a line break or a control character"})
			e.await(succeeded("web"))
			got := receive(s, web.calls)
			equal(t, "JSON body", got.Text, want)
			equal(t, "query", got.url.Query().Get("q"), want)
			e.await(succeeded("mail"))
			checkMail(t, receive(s, messages), want)
			equal(t, "files created by shell injection", s.shell("find . -name hit"), "")
		})
	}
}

func checkMail(t *testing.T, text, want string) {
	t.Helper()
	message, err := mail.ReadMessage(strings.NewReader(text))
	must(t, err)
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	must(t, err)
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	must(t, err)
	equal(t, "Bcc", message.Header.Get("Bcc"), "")
	equal(t, "subject", subject, strings.ReplaceAll(want, "\n", " "))
	equal(t, "mail body", strings.TrimSuffix(string(body), "\n"), want)
}

func TestFileNameCannotBePartOfAScript(t *testing.T) {
	t.Parallel()
	newTestDir(t, `jobs: [{name: a, watch: in/*, command: [sh, -c, "cat ${run:file}"]}]`).expectStartFails("is part of a script")
}
