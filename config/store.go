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

// Store says where trigger positions and history are kept. The fields other than Type apply only to StorePostgres.
type Store struct {
	Type StoreType
	// URL has its references unresolved, and may hold a password: never show it.
	URL string
	// LeaderLease is how long an unresponsive leader stays the leader.
	LeaderLease time.Duration
	// NodeTimeout is how long an unresponsive node keeps its runs. It is at least LeaderLease.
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

// Below these minimums, one slow commit could make a node look dead.
const (
	minLeaderLease = time.Second
	minNodeTimeout = 3 * time.Second
)

func (p *parser) buildStore(k *storeKeys) Store {
	store := Store{Type: cmp.Or(StoreType(k.kind.value), StoreSQLite)}
	if store.Type != StorePostgres {
		if !k.kind.invalid {
			p.rejectKeys(keysNamed(k.keys(), "url", "leader_lease", "node_timeout"), "applies only to a PostgreSQL store", "write type: postgres, or remove it")
		}
		return store
	}
	if !k.url.isSet() {
		p.report(k.kind.pos(), "a PostgreSQL store needs a url", `give it one, such as url: "${env:SIDEREAL_STORE_URL}"`)
	}
	if !p.file.scheduler.name.isSet() {
		p.report(k.kind.pos(), "a PostgreSQL store needs scheduler.name, because nodes with the same name form one cluster", "give it one, such as scheduler: {name: billing}")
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
		p.report(d.pos(), d.field.Key+" must be "+schedule.FormatDuration(least)+" or more", "raise it, or remove it to use "+schedule.FormatDuration(otherwise))
		return otherwise
	}
	return d.value
}

// secretSection is a section in which a typing error can put a password or token into any key or
// value. Error messages about it are redacted.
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

// redact hides each quoted string in a message, except those that cannot be secrets: an env
// reference, a loopback address, a short number or duration, and text that resembles a key
// or a store type.
func redact(message string) string {
	words := slices.Concat(keyNames(new(storeKeys).keys()), keyNames(new(apiKeys).keys()), keyNames(new(tokenKeys).keys()),
		[]string{"cert", "key", string(StoreSQLite), string(StoreMemory), string(StorePostgres), "mysql"},
		[]string{string(AccessRead), string(AccessTrigger), string(AccessAdmin)})
	return quotedString.ReplaceAllStringFunc(message, func(q string) string {
		if _, resemblesKnownWord := data.Nearest(strings.Trim(q, `"`), words); resemblesKnownWord || safeToShow.MatchString(q) {
			return q
		}
		return quote(redacted)
	})
}
