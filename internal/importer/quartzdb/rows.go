package quartzdb

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// Key identifies a job or a trigger.
type Key struct{ Group, Name string }

// String returns the key as Quartz prints it.
func (k Key) String() string { return k.Group + "." + k.Name }

// Job is a row of JOB_DETAILS.
type Job struct {
	Key
	Description, Class                           string
	NonConcurrent, UpdatesData, RequestsRecovery bool
	Data                                         []byte
}

// Trigger is a row of TRIGGERS, with the row of its type's table. A NULL is read as the zero value.
type Trigger struct {
	Key
	Job                      Key
	Description, Type, State string
	// Start, Next and End are Unix milliseconds. Next and End are 0 or less if there is no such time.
	Start, Next, End  int64
	Priority, Misfire int
	Calendar          string
	Data              []byte

	// Cron is set for the type CRON, and Zone for CRON and CAL_INT.
	Cron, Zone string
	// Interval is in milliseconds for SIMPLE. For CAL_INT and DAILY_I, it is a number of Unit.
	Interval int64
	Unit     string
	// RepeatCount is -1 for a SIMPLE or DAILY_I trigger that repeats for ever.
	RepeatCount, TimesTriggered int64
	// Days lists the weekdays of a DAILY_I trigger, where 1 is Sunday. Window has the hour, minute and
	// second of its first time of day, and then of its last. Both are separated by commas.
	Days, Window string
	// SkipsMissingHour is skipDayIfHourDoesNotExist of a CAL_INT trigger.
	SkipsMissingHour bool
}

// Details holds everything about a scheduler except its triggers.
type Details struct {
	Jobs                    []Job
	Calendars, PausedGroups []string
	// Executing lists the triggers whose jobs are running, or were running when Quartz stopped.
	Executing []Key
	// Active reports whether a Quartz instance appears to be running.
	Active bool
}

// Details reads the scheduler's small tables.
func (s *Snapshot) Details(ctx context.Context, now time.Time) (*Details, error) {
	var d Details
	var err error
	d.Jobs, err = collect(ctx, s, pgx.RowToStructByPos[Job], `
		SELECT job_group, job_name, coalesce(description, ''), job_class_name,
			is_nonconcurrent::bool, is_update_data::bool, requests_recovery::bool, job_data
		FROM `+s.table("job_details")+` WHERE sched_name = $1 ORDER BY job_group COLLATE "C", job_name COLLATE "C"`)
	if err != nil {
		return nil, err
	}
	d.Calendars, err = collect(ctx, s, pgx.RowTo[string],
		`SELECT calendar_name FROM `+s.table("calendars")+` WHERE sched_name = $1 ORDER BY calendar_name COLLATE "C"`)
	if err != nil {
		return nil, err
	}
	d.PausedGroups, err = collect(ctx, s, pgx.RowTo[string],
		`SELECT trigger_group FROM `+s.table("paused_trigger_grps")+` WHERE sched_name = $1 ORDER BY 1`)
	if err != nil {
		return nil, err
	}
	d.Executing, err = collect(ctx, s, pgx.RowToStructByPos[Key],
		`SELECT DISTINCT trigger_group, trigger_name FROM `+s.table("fired_triggers")+` WHERE sched_name = $1 AND state = 'EXECUTING' ORDER BY 1, 2`)
	if err != nil {
		return nil, err
	}
	// Only clustered instances check in. Any instance has rows in FIRED_TRIGGERS while it is busy.
	err = s.tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM `+s.table("scheduler_state")+` WHERE sched_name = $1 AND last_checkin_time + 2 * checkin_interval > $2)
			OR EXISTS (SELECT FROM `+s.table("fired_triggers")+` WHERE sched_name = $1)`, s.Scheduler, now.UnixMilli()).Scan(&d.Active)
	return &d, readError(err)
}

// collect returns all rows of a query whose one parameter is the scheduler's name.
func collect[T any](ctx context.Context, s *Snapshot, scan pgx.RowToFunc[T], query string) ([]T, error) {
	rows, _ := s.tx.Query(ctx, query, s.Scheduler) // CollectRows returns the error.
	all, err := pgx.CollectRows(rows, scan)
	return all, readError(err)
}

// minTicks is less than any date since 1970 in .NET ticks, and more than any date in Unix milliseconds.
const minTicks = 6e17

// EachTrigger calls visit for each trigger, in the order of their names. It holds one row in memory at a time.
func (s *Snapshot) EachTrigger(ctx context.Context, visit func(*Trigger) error) error {
	const byKey = ` USING (sched_name, trigger_name, trigger_group)`
	rows, err := s.tx.Query(ctx, `
		SELECT trigger_group, trigger_name, job_group, job_name, coalesce(description, ''), trigger_type, trigger_state,
			start_time, coalesce(next_fire_time, 0), coalesce(end_time, 0), coalesce(priority, 5), coalesce(misfire_instr, 0),
			coalesce(calendar_name, ''), job_data,
			coalesce(cron_expression, ''),
			coalesce(time_zone_id, CASE trigger_type WHEN 'CAL_INT' THEN str_prop_2 END, ''),
			coalesce(repeat_interval, int_prop_1, 0), coalesce(str_prop_1, ''),
			coalesce(repeat_count, long_prop_1, 0), coalesce(times_triggered, int_prop_2, 0),
			coalesce(CASE trigger_type WHEN 'DAILY_I' THEN str_prop_2 END, ''), coalesce(str_prop_3, ''),
			coalesce(bool_prop_2::bool, false)
		FROM `+s.table("triggers")+`
			LEFT JOIN `+s.table("cron_triggers")+byKey+`
			LEFT JOIN `+s.table("simple_triggers")+byKey+`
			LEFT JOIN `+s.table("simprop_triggers")+byKey+`
		WHERE sched_name = $1
		ORDER BY trigger_name, trigger_group`, s.Scheduler)
	if err != nil {
		return readError(err)
	}
	defer rows.Close()
	for rows.Next() {
		var t Trigger
		err := rows.Scan(&t.Group, &t.Name, &t.Job.Group, &t.Job.Name, &t.Description, &t.Type, &t.State,
			&t.Start, &t.Next, &t.End, &t.Priority, &t.Misfire, &t.Calendar, &t.Data,
			&t.Cron, &t.Zone, &t.Interval, &t.Unit, &t.RepeatCount, &t.TimesTriggered, &t.Days, &t.Window, &t.SkipsMissingHour)
		if err != nil {
			return readError(err)
		}
		if t.Start > minTicks {
			return errors.New("these tables are Quartz.NET's, which import quartz-db does not read; import its XML file with import quartz")
		}
		if err := visit(&t); err != nil {
			return err
		}
	}
	return readError(rows.Err())
}
