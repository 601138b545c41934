package config

import (
	"errors"
	"io/fs"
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

// unnamedZone is Go's name for a local zone that has no IANA name.
const unnamedZone = "Local"

// localtimePath holds the machine's zone when TZ is not set.
const localtimePath = "/etc/localtime"

// defaultZone returns the zone of the machine that read the files.
func (p *parser) defaultZone() *time.Location {
	name, problem := p.src.Zone, p.src.ZoneProblem
	if name == "" || name == unnamedZone && time.Local == schedule.UnknownZone {
		var zone *time.Location
		zone, problem = MachineZone()
		name = zone.String()
	}
	zone, err := schedule.ZoneNamed(name)
	if err != nil {
		p.report(p.positionOf(&origin{}), "the config was read in the time zone "+quote(name)+", which this machine does not have", "set scheduler.timezone, or update the zone database")
		return time.UTC
	}
	if problem != nil {
		p.cfg.zoneProblem = *problem
		p.warn(p.positionOf(&origin{}), problem.Cause, problem.Remedy)
	}
	return zone
}

// MachineZone returns the zone that TZ or /etc/localtime gives. It has its IANA
// name if there is one, because the name is shown and is part of a schedule's key.
// If the zone cannot be loaded, it returns [schedule.UnknownZone] and the problem.
func MachineZone() (*time.Location, *Problem) {
	value, set := os.LookupEnv("TZ")
	name := strings.TrimPrefix(value, ":")
	if !set || name == "localtime" {
		name = localtimePath
	}
	load := schedule.ParseTZ
	if filepath.IsAbs(name) {
		load = loadZoneFile
	}
	zone, err := load(name)
	problem, failed := errors.AsType[schedule.Problem](err)
	switch {
	case !failed:
		return zone, nil
	case set:
		return schedule.UnknownZone, &Problem{Cause: "the variable TZ cannot be used: " + problem.Cause, Remedy: problem.Remedy}
	}
	return schedule.UnknownZone, &Problem{Cause: "the machine's time zone cannot be loaded: " + problem.Cause, Remedy: problem.Remedy}
}

// loadZoneFile loads the zone in a file. The error is a [schedule.Problem].
func loadZoneFile(path string) (*time.Location, error) {
	const maxZoneSize = 1 << 20
	if zone, err := schedule.LoadZone(zoneOfFile(path)); err == nil {
		return zone, nil
	}
	if _, err := os.Lstat(path); path == localtimePath && errors.Is(err, fs.ErrNotExist) {
		return time.UTC, nil // A machine with no zone set, such as a container, is on UTC.
	}
	const remedy = "link it to a file of the zone database, or set TZ to a name such as Europe/Berlin"
	content, err := readFile(path, maxZoneSize, false, nil)
	if err != nil {
		return nil, schedule.Problem{Cause: quote(path) + ": " + unreadable(path, err).Cause, Remedy: remedy}
	}
	zone, err := time.LoadLocationFromTZData(unnamedZone, content)
	if err != nil {
		return nil, schedule.Problem{Cause: quote(path) + " is not a time zone file", Remedy: remedy}
	}
	return zone, nil
}

// zoneOfFile follows symbolic links until one leads into the zone database, and returns that
// zone's name. It stops there, because the links inside the database differ between machines.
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

// refuseUnknownZone records a refusal for a trigger that needs the machine's zone when that cannot be loaded.
func (p *parser) refuseUnknownZone(job *Job, t *Trigger) {
	problem := p.cfg.zoneProblem
	p.refuse(job, t.Pos, "this trigger has no timezone, and "+problem.Cause, "set scheduler.timezone, or correct the machine's zone and restart: "+problem.Remedy)
}
