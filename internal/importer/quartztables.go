package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/internal/importer/quartzdb"
)

// QuartzDBOptions are the settings of an import of Quartz's tables.
type QuartzDBOptions struct {
	quartzdb.Source
	Now   time.Time
	Local *time.Location
	// JVMZone is the default time zone of the JVM that ran Quartz, or empty if it is not known.
	JVMZone string
	// Warn is called for each thing that cannot be converted exactly.
	Warn func(string)
}

// maxRepeatedWarnings is how many triggers are named for one warning. The others are only counted.
const maxRepeatedWarnings = 10

// quartzDBReader holds what the conversions of a scheduler's rows have in common.
type quartzDBReader struct {
	QuartzDBOptions
	*quartzdb.Details
	snapshot     *quartzdb.Snapshot
	pausedGroups map[string]bool
	// calendars holds the converted name of each calendar that a trigger uses.
	calendars map[string]bool
	// inputs holds the names of the inputs that each job's triggers need.
	inputs map[quartzdb.Key]*inputNames
	zones  cache[*time.Location]
	crons  cache[cronSchedule]
	// warningCounts holds the number of triggers that each warning applies to.
	warningCounts map[string]int
}

// readQuartzDB opens a snapshot of the tables, and calls convert with a reader for it.
func readQuartzDB(ctx context.Context, opts QuartzDBOptions, convert func(*quartzDBReader) error) error {
	if opts.JVMZone != "" {
		if _, err := loadJavaZone(opts.JVMZone); err != nil {
			return fmt.Errorf("--jvm-timezone: %w; write a name such as Europe/Berlin", err)
		}
	}
	snapshot, err := quartzdb.Open(ctx, opts.Source)
	if err != nil {
		return err
	}
	defer snapshot.Close(ctx)
	details, err := snapshot.Details(ctx, opts.Now)
	if err != nil {
		return err
	}
	r := &quartzDBReader{
		QuartzDBOptions: opts, Details: details, snapshot: snapshot,
		pausedGroups: map[string]bool{}, calendars: map[string]bool{}, inputs: map[quartzdb.Key]*inputNames{},
		zones: cache[*time.Location]{}, crons: cache[cronSchedule]{}, warningCounts: map[string]int{},
	}
	for _, group := range details.PausedGroups {
		r.pausedGroups[group] = true
	}
	if err := convert(r); err != nil {
		return err
	}
	for _, text := range slices.Sorted(maps.Keys(r.warningCounts)) {
		if more := r.warningCounts[text] - maxRepeatedWarnings; more > 0 {
			r.Warn(fmt.Sprintf("%d more of the triggers: %s", more, text))
		}
	}
	return nil
}

// schedulerNotes returns the notes that apply to all triggers.
func (r *quartzDBReader) schedulerNotes() (notes []string) {
	if r.Active {
		notes = append(notes, "Quartz appears to be running, or it did not shut down cleanly; stop it before the final import, or both schedulers may run the same time")
	}
	for _, key := range r.Executing {
		notes = append(notes, fmt.Sprintf("the trigger %q has an unfinished run in Quartz, which Sidereal will not repeat", key))
	}
	for _, group := range r.PausedGroups {
		if group == "_$_ALL_GROUPS_PAUSED_$_" {
			notes = append(notes, "all groups are paused in Quartz; their paused triggers stay paused, but triggers that you add later will run")
		} else {
			notes = append(notes, fmt.Sprintf("the group %q is paused in Quartz; its paused triggers stay paused, but triggers that you add to it later will run", group))
		}
	}
	return notes
}

// warnAbout reports a difference in a trigger, unless the same warning has been given too often.
func (r *quartzDBReader) warnAbout(trigger quartzdb.Key, text string) {
	r.warningCounts[text]++
	if r.warningCounts[text] <= maxRepeatedWarnings {
		r.Warn(fmt.Sprintf("trigger %q: %s", trigger, text))
	}
}

// warnLeftOut reports a trigger that is not imported. Each one is named, unless it has finished.
func (r *quartzDBReader) warnLeftOut(trigger quartzdb.Key, reason error) {
	text := "it is left out, because " + reason.Error()
	if errors.Is(reason, errFinished) {
		r.warnAbout(trigger, text)
		return
	}
	r.Warn(fmt.Sprintf("trigger %q: %s", trigger, text))
}

// calendar returns a calendar's converted name, and records that it is used.
func (r *quartzDBReader) calendar(name string) string {
	name = escapeName(name)
	r.calendars[name] = true
	return name
}

const renamedNote = "the name is percent-encoded, because it contains /, :, %, ${, a control character, or a space at its start or end"

// convertKey returns the group and the name of a job or a trigger, and reports whether either had to be changed.
func convertKey(key quartzdb.Key) (group, name string, renamed bool) {
	group = escapeName(key.Group)
	name = escapeName(key.Name)
	renamed = group != key.Group || name != key.Name
	if group == "DEFAULT" {
		group = ""
	}
	return group, name, renamed
}

// joinKey returns "group/name", or only the name if there is no group.
func joinKey(group, name string) string { return strings.TrimPrefix(group+"/"+name, "/") }

// escapeName percent-encodes what a name cannot contain. Different names always stay different, so no list of
// used names is needed, and an application can compute the new name of its trigger.
func escapeName(name string) string {
	var escaped strings.Builder
	for i, r := range name {
		char := string(r)
		atEdge := i == 0 || i+len(char) == len(name)
		if !strings.ContainsRune("/:%", r) && !unicode.IsControl(r) && !strings.HasPrefix(name[i:], "${") && (!atEdge || !unicode.IsSpace(r)) {
			escaped.WriteString(char)
			continue
		}
		for _, b := range []byte(char) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}

// checkKeyLength refuses a converted group or name that is too long.
func checkKeyLength(group, name string) error {
	if max(len(group), len(name)) > config.MaxNameLength {
		return fmt.Errorf("its name or group is longer than %d bytes", config.MaxNameLength)
	}
	return nil
}

// isEmptyJobDataMap reports whether a serialised JobDataMap has no entries. Quartz stores one for each job without data.
func isEmptyJobDataMap(serialised []byte) bool {
	// The first HashMap holds the entries. Its class description ends with the field "threshold". Then come its load
	// factor (4 bytes), its threshold (4), a block header (2), its capacity (4) and its size (4).
	const sizeOffset = 14
	_, fields, _ := bytes.Cut(serialised, []byte("\x00\x09thresholdxp"))
	return len(fields) >= sizeOffset+4 && binary.BigEndian.Uint32(fields[sizeOffset:]) == 0
}

var javaSerializationMagic = []byte{0xAC, 0xED}

// parseJobData reads a JOB_DATA column that Quartz wrote with useProperties. It returns the entries in the
// order of their keys. It returns false if the column is a serialised map that has entries.
func parseJobData(column []byte) (entries []*element, readable bool) {
	if bytes.HasPrefix(column, javaSerializationMagic) {
		return nil, isEmptyJobDataMap(column)
	}
	entries = propertiesIn(strings.ReplaceAll(string(column), "\r\n", "\n"))
	for _, entry := range entries {
		entry.line = 0 // A line of this column would not help the user.
	}
	slices.SortFunc(entries, func(a, b *element) int { return cmp.Compare(a.name, b.name) })
	return entries, true
}
