package mail

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"strings"
	"sync"
	"testing"
)

// relay is a small SMTP server.
type relay struct {
	// tls is used at once if implicit is set, and otherwise offered. It may be nil.
	tls       *tls.Config
	implicit  bool
	mechanism string
	// replies replaces the reply to a verb or a whole command, or to "." for a message. An empty one hangs up.
	replies map[string]string
	// stall, if set, is called in place of the greeting.
	stall func()

	listener net.Listener
	sessions sync.WaitGroup
	heard
}

// heard is what a relay was told.
type heard struct {
	ehlo     string
	envelope []string
	login    string
	inClear  []string // The verbs.
	message  string
}

func (r *relay) start(t *testing.T) string {
	var err error
	r.listener, err = net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.stop() })
	r.sessions.Go(func() {
		for {
			conn, err := r.listener.Accept()
			if err != nil {
				return
			}
			r.session(conn)
			conn.Close()
		}
	})
	return r.listener.Addr().String()
}

// stop waits for the client to hang up.
func (r *relay) stop() heard {
	r.listener.Close()
	r.sessions.Wait()
	return r.heard
}

func (r *relay) session(conn net.Conn) {
	if r.stall != nil {
		r.stall()
		_, _ = io.Copy(io.Discard, conn)
		return
	}
	secure := r.implicit
	if secure {
		conn = tls.Server(conn, r.tls)
	}
	text := textproto.NewConn(conn)
	for reply := "220 ready"; reply != "" && text.PrintfLine("%s", reply) == nil; {
		if reply == "220 go on" {
			text, secure = textproto.NewConn(tls.Server(conn, r.tls)), true
		}
		line, err := text.ReadLine()
		if err != nil {
			return
		}
		verb, argument, _ := strings.Cut(line, " ")
		if !secure {
			r.inClear = append(r.inClear, verb)
		}
		if _, ok := r.replies[line]; ok {
			verb = line
		}
		var replaced bool
		reply, replaced = r.replies[verb]
		if !replaced {
			reply = r.obey(text, verb, argument)
		}
	}
}

func (r *relay) obey(text *textproto.Conn, verb, argument string) string {
	ask := func(prompt string) string {
		_ = text.PrintfLine("334 %s", base64.StdEncoding.EncodeToString([]byte(prompt)))
		line, _ := text.ReadLine()
		return decode(line)
	}
	switch verb {
	case "EHLO":
		r.ehlo = argument
		if r.tls != nil {
			_ = text.PrintfLine("250-relay\r\n250-STARTTLS")
		}
		return fmt.Sprintf("250-relay\r\n250 AUTH %s", r.mechanism)
	case "STARTTLS":
		return "220 go on"
	case "AUTH":
		if encoded, ok := strings.CutPrefix(argument, "PLAIN "); ok {
			r.login = strings.ReplaceAll(decode(encoded)[1:], "\x00", ":")
		} else {
			r.login = ask("Username:") + ":" + ask("Password:")
		}
		return "235 welcome"
	case "MAIL", "RCPT":
		r.envelope = append(r.envelope, argument)
	case "DATA":
		_ = text.PrintfLine("354 go on")
		message, _ := text.ReadDotBytes()
		r.message = string(message)
		if reply, ok := r.replies["."]; ok {
			return reply
		}
		return "250 queued as 17"
	case "QUIT":
		return "221 bye"
	}
	return "250 ok"
}

func decode(text string) string {
	plain, _ := base64.StdEncoding.DecodeString(text)
	return string(plain)
}
