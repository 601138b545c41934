package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// Store says where positions and history are kept. Only StorePostgres has more than a Type.
type Store struct {
	Type StoreType
	// URL has its references unresolved, and may hold a password: never show it.
	URL string
	// LeaderLease is how long a silent leader keeps the lead.
	LeaderLease time.Duration
	// NodeTimeout is how long a silent node keeps its runs. It is never under LeaderLease.
	NodeTimeout time.Duration
}

// StoreType is a value of store.type.
type StoreType string

// The stores.
const (
	StoreSQLite   StoreType = "sqlite"
	StoreMemory   StoreType = "memory"
	StorePostgres StoreType = "postgres"
)

// Below the least of each, one slow commit would pass for a death.
const (
	defaultLeaderLease, minLeaderLease = 10 * time.Second, time.Second
	defaultNodeTimeout, minNodeTimeout = time.Minute, 3 * time.Second
)

func (p *parser) buildStore(k *storeKeys) Store {
	store := Store{Type: cmp.Or(StoreType(k.kind.value), StoreSQLite)}
	if store.Type != StorePostgres {
		if !k.kind.invalid {
			p.rejectKeys(keysNamed(k.keys(), "url", "leader_lease", "node_timeout"), "is only for a store on PostgreSQL", "write type: postgres, or remove it")
		}
		return store
	}
	if !k.url.isSet() {
		p.report(k.kind.pos(), "a store on PostgreSQL needs a url", `give it one, such as url: "${env:SIDEREAL_STORE_URL}"`)
	}
	if !p.file.scheduler.name.isSet() {
		p.report(k.kind.pos(), "a store on PostgreSQL needs scheduler.name, since all nodes with one name are one cluster", "give it one, such as scheduler: {name: billing}")
	}
	if zone := p.cfg.Scheduler.Timezone; zone == time.Local && zone != schedule.UnknownZone {
		p.report(k.kind.pos(), "this machine's time zone has no name that the cluster's other nodes could load", "set scheduler.timezone")
	}
	store.URL = k.url.value
	store.LeaderLease = p.durationAtLeast(&k.leaderLease, minLeaderLease, defaultLeaderLease)
	store.NodeTimeout = p.durationAtLeast(&k.nodeTimeout, minNodeTimeout, defaultNodeTimeout)
	if store.NodeTimeout < store.LeaderLease {
		p.report(firstSet(&k.nodeTimeout, &k.leaderLease).pos(), fmt.Sprintf("a node_timeout of %s is less than the leader_lease of %s",
			schedule.FormatDuration(store.NodeTimeout), schedule.FormatDuration(store.LeaderLease)), "raise node_timeout, or lower leader_lease")
	}
	return store
}

func (p *parser) durationAtLeast(d *durationSetting, least, otherwise time.Duration) time.Duration {
	if !d.isSet() || d.invalid {
		return otherwise
	}
	if d.value < least {
		p.report(d.pos(), d.field.Key+" must be "+schedule.FormatDuration(least)+" or more", "raise it, or remove it for "+schedule.FormatDuration(otherwise))
		return otherwise
	}
	return d.value
}

// secretSection is one where a slip can put a password or token in any key or value.
type secretSection struct{ section }

func (s *secretSection) parse(p *parser, e entry) bool {
	p.redacting = true
	defer func() { p.redacting = false }()
	return s.section.parse(p, e)
}

const redacted = "…"

var (
	quotedString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	safeToShow   = regexp.MustCompile(`^"(\$\{env:\w+\}|127\.0\.0\.1:\d+|\d{0,5}|\d{1,5} ?[a-z]{1,7})"$`)
)

// redact takes out of a message each quotation but for a reference, loopback, a short
// number or duration, and our own words as they are or mistyped.
func redact(message string) string {
	words := slices.Concat(keyNames(new(storeKeys).keys()), keyNames(new(apiKeys).keys()),
		[]string{"cert", "key", string(StoreSQLite), string(StoreMemory), string(StorePostgres), "mysql"})
	return quotedString.ReplaceAllStringFunc(message, func(q string) string {
		if _, ours := data.Nearest(strings.Trim(q, `"`), words); ours || safeToShow.MatchString(q) {
			return q
		}
		return quote(redacted)
	})
}
