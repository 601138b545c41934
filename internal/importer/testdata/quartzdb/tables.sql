-- The columns of Quartz's tables that the import reads.
CREATE TABLE qrtz_job_details (
  sched_name text, job_group text, job_name text, description text, job_class_name text,
  is_nonconcurrent bool, is_update_data bool, requests_recovery bool, job_data bytea);
CREATE TABLE qrtz_triggers (
  sched_name text, trigger_group text, trigger_name text, job_group text, job_name text, description text,
  trigger_type text, trigger_state text, start_time bigint, next_fire_time bigint, end_time bigint,
  priority int, misfire_instr smallint, calendar_name text, job_data bytea);
CREATE TABLE qrtz_cron_triggers (
  sched_name text, trigger_group text, trigger_name text, cron_expression text, time_zone_id text);
CREATE TABLE qrtz_simple_triggers (
  sched_name text, trigger_group text, trigger_name text, repeat_count bigint, repeat_interval bigint, times_triggered bigint);
CREATE TABLE qrtz_simprop_triggers (
  sched_name text, trigger_group text, trigger_name text,
  str_prop_1 text, str_prop_2 text, str_prop_3 text, int_prop_1 int, int_prop_2 int, long_prop_1 bigint, bool_prop_2 bool);
CREATE TABLE qrtz_calendars (sched_name text, calendar_name text);
CREATE TABLE qrtz_paused_trigger_grps (sched_name text, trigger_group text);
CREATE TABLE qrtz_fired_triggers (sched_name text, trigger_group text, trigger_name text, state text);
CREATE TABLE qrtz_scheduler_state (sched_name text, last_checkin_time bigint, checkin_interval bigint);
