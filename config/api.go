package config

import (
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

func (p *parser) buildAPI(k *apiKeys) API {
	api := API{Listen: k.listen.value, Token: k.token.value, ReadToken: k.readToken.value, Plugins: k.plugins.get(), Pos: p.defined["api"]}
	if api.Token != "" && api.Token == api.ReadToken {
		p.report(k.readToken.pos(), "read_token is the same as token, so it could change things too", "give it a token of its own")
	}
	if tls := &k.tls.table; tls.cert.isSet() && tls.key.isSet() {
		api.TLSCert, api.TLSKey = absolute(p.cfg.Dir, tls.cert.value), absolute(p.cfg.Dir, tls.key.value)
	} else if k.tls.isSet() && !k.tls.invalid {
		p.report(k.tls.pos(), "tls needs both cert and key", "give each a PEM file, which may be the same one")
	}
	if unused := firstSet[setting](&k.token, &k.readToken, &k.tls).source(); unused.isSet() && !k.listen.isSet() {
		p.warn(unused.field.Pos, unused.field.Key+" is for a TCP port, and there is none", `add one, such as listen: "127.0.0.1:7433"`)
	}
	return api
}

// hostPortSetting is an address to listen on.
type hostPortSetting struct{ stringSetting }

func (h *hostPortSetting) parse(p *parser, e entry) bool {
	if !h.stringSetting.parse(p, e) {
		return false
	}
	host, port, err := net.SplitHostPort(h.value)
	if err != nil || !isPort(port) || strings.ContainsAny(host, "/ *") {
		return p.reportWrongType(e, e.Value)
	}
	return true
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

// secretSetting is text that may hold env and file references. No problem quotes it.
type secretSetting struct{ stringSetting }

func (s *secretSetting) parse(p *parser, e entry) bool {
	if !isScalar(e.Value) || strings.TrimSpace(e.Value.Text) == "" {
		return p.reportWrongType(e, e.Value)
	}
	refs, ok := p.collectReferences(e.Value)
	if i := slices.IndexFunc(refs, isFromRun); i >= 0 {
		p.report(e.Value.Pos, e.Key+" takes only env and file references, not "+refs[i].String(), "write that part out")
		return false
	}
	s.value = strings.TrimSpace(e.Value.Text)
	return ok && p.expectStraightQuotes(e.Value)
}

// urlSetting is a URL, which is a secret since it often holds one.
type urlSetting struct {
	secretSetting
	schemes []string
}

func (l *urlSetting) withSchemes(schemes ...string) *urlSetting {
	l.schemes = schemes
	return l
}

func (l *urlSetting) parse(p *parser, e entry) bool {
	if !l.secretSetting.parse(p, e) {
		return false
	}
	// What follows a reference can be judged only once that is resolved.
	const mark = "\x00"
	marked, _ := data.Expand(l.value, func(data.Ref) (string, error) { return mark, nil })
	written, _, open := strings.Cut(marked, mark)
	scheme, _, whole := strings.Cut(written, "://")
	u, err := url.Parse(written)
	switch {
	case open && !whole && !strings.ContainsAny(written, "./"):
		return true
	case !whole || !slices.Contains(l.schemes, strings.ToLower(scheme)):
		p.report(e.Value.Pos, e.Key+" is not a URL with the scheme "+joinOr(l.schemes), "write it whole, from "+l.schemes[0]+":// on")
	case open:
		return true
	case err == nil && strings.HasPrefix(u.Scheme, "postgres"): // It may have a socket for a host, or several hosts.
		return true
	case err != nil || u.Hostname() == "" || u.Port() != "" && !isPort(u.Port()):
		p.report(e.Value.Pos, e.Key+" is a malformed URL", "check its host and port, and write a space as %20 and a % as %25")
	case u.Scheme == "tcp" && u.Port() == "":
		p.report(e.Value.Pos, e.Key+" has no port", "write tcp://HOST:PORT")
	default:
		return true
	}
	return false
}
