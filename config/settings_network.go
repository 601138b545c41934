package config

import (
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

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

// secretSetting is text that may contain env and file references. Error messages never quote it.
type secretSetting struct{ stringSetting }

func (s *secretSetting) parse(p *parser, e entry) bool {
	if !isScalar(e.Value) || strings.TrimSpace(e.Value.Text) == "" {
		return p.reportWrongType(e, e.Value)
	}
	refs, ok := p.collectReferences(e.Value)
	if i := slices.IndexFunc(refs, isFromRun); i >= 0 {
		p.report(e.Value.Pos, e.Key+" can only use env and file references, not "+refs[i].String(), "replace it with a literal value")
		return false
	}
	s.value = strings.TrimSpace(e.Value.Text)
	return ok && p.expectStraightQuotes(e.Value)
}

// urlSetting is a URL. It is treated as a secret, because URLs often contain one.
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
	// Only the text before the first reference can be validated now.
	const mark = "\x00"
	marked, _ := data.Expand(l.value, func(data.Ref) (string, error) { return mark, nil })
	written, _, hasReference := strings.Cut(marked, mark)
	scheme, _, hasScheme := strings.Cut(written, "://")
	u, err := url.Parse(written)
	switch {
	case hasReference && !hasScheme && !strings.ContainsAny(written, "./"):
		return true
	case !hasScheme || !slices.Contains(l.schemes, strings.ToLower(scheme)):
		p.report(e.Value.Pos, e.Key+" is not a URL with the scheme "+joinOr(l.schemes), "start it with "+l.schemes[0]+"://")
	case hasReference:
		return true
	case err == nil && strings.HasPrefix(u.Scheme, "postgres"): // A PostgreSQL URL may name a socket or several hosts.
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
