package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

// zoneCache loads each zone of a config once. It is safe for concurrent use.
type zoneCache struct{ byName sync.Map }

func (c *zoneCache) load(name string) (*time.Location, error) {
	if known, ok := c.byName.Load(name); ok {
		return known.(*time.Location), nil
	}
	zone, err := schedule.LoadZone(name)
	if err == nil {
		c.byName.Store(name, zone)
	}
	return zone, err
}

// unnamedZone is Go's word for a machine's zone that has no IANA name.
const unnamedZone = "Local"

// defaultZone is the zone of the machine that read the files.
func (p *parser) defaultZone() *time.Location {
	switch p.src.Zone {
	case "":
		return machineZone()
	case unnamedZone:
		return time.Local
	}
	zone, err := p.cfg.zones.load(p.src.Zone)
	if err != nil {
		p.report(p.placeOf(&origin{}), "the config was read in the time zone "+quote(p.src.Zone)+", which this machine lacks", "set scheduler.timezone, or update the zone database")
		return time.UTC
	}
	return zone
}

// machineZone returns the machine's zone under its IANA name, if it has one:
// the name is shown, and is part of a schedule's key.
func machineZone() *time.Location {
	name, set := os.LookupEnv("TZ")
	if !set {
		name = "/etc/localtime"
	}
	name = cmp.Or(strings.TrimPrefix(name, ":"), "UTC")
	if filepath.IsAbs(name) {
		name = zoneOfFile(name)
	}
	if zone, err := schedule.LoadZone(name); err == nil {
		return zone
	}
	if time.Local.String() == "UTC" { // What Go falls back to, with no zone file.
		return time.UTC
	}
	return time.Local
}

// zoneOfFile follows links until one leads into the zone database. It stops at
// the first, since the database's own links differ from machine to machine.
func zoneOfFile(path string) string {
	const maxLinks = 8
	for range maxLinks {
		if _, name, ok := strings.Cut(path, "/zoneinfo/"); ok {
			return strings.TrimPrefix(name, "posix/")
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = absolute(filepath.Dir(path), target)
	}
	return path
}
