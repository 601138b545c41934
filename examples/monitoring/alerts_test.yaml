# Each alert, when it is quiet and when it fires. Run with: promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="sidereal"}', values: 1x4 0x60}
    alert_rule_test:
      - {alertname: SiderealDown, eval_time: 6m}
      - alertname: SiderealDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: sidereal}
            exp_annotations: {summary: "Sidereal cannot be scraped, so its jobs may not be running.", action: sidereal health}
  - interval: 1m
    input_series:
      - {series: 'sidereal_responsive', values: 1x4 0x60}
    alert_rule_test:
      - {alertname: SiderealStuck, eval_time: 6m}
      - alertname: SiderealStuck
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Sidereal is up, but its scheduler does not answer.", action: sidereal health}
  - interval: 1m
    input_series:
      - {series: 'sidereal_scheduler_errors_total', values: 0x4 1x60}
    alert_rule_test:
      - {alertname: SiderealError, eval_time: 20m}
      - alertname: SiderealError
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Sidereal has logged scheduler.error, as when its store cannot be written.", action: sidereal status}
  - interval: 1m
    input_series:
      - {series: 'sidereal_job_failing{job_name="backup"}', values: 0x4 1x60}
    alert_rule_test:
      - {alertname: SiderealJobFailing, eval_time: 4m}
      - alertname: SiderealJobFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job_name: backup}
            exp_annotations: {summary: "backup is failing.", action: sidereal status}
  - interval: 1m
    input_series:
      - {series: 'sidereal_job_overdue{job_name="backup"}', values: 0x4 1x60}
    alert_rule_test:
      - {alertname: SiderealJobOverdue, eval_time: 4m}
      - alertname: SiderealJobOverdue
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job_name: backup}
            exp_annotations: {summary: "backup has not succeeded within expect_success_within.", action: sidereal status}
  - interval: 1m
    input_series:
      - {series: 'sidereal_missed_times_total{job_name="backup", reason="down"}', values: 0x4 _x4 3x60}
    alert_rule_test:
      - {alertname: SiderealTimesMissed, eval_time: 30m}
      - alertname: SiderealTimesMissed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job_name: backup, reason: down}
            exp_annotations: {summary: "backup has missed scheduled times (down).", action: sidereal runs --status missed}
  - interval: 1m
    input_series:
      - {series: 'sidereal_config_last_reload_successful', values: 1x4 0x60}
    alert_rule_test:
      - {alertname: SiderealConfigRejected, eval_time: 9m}
      - alertname: SiderealConfigRejected
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The jobs file is rejected, and the previous config is still active.", action: sidereal status}
  - interval: 1m
    input_series:
      - {series: 'sidereal_standby', values: 0x4 1x60}
    alert_rule_test:
      - {alertname: SiderealOnStandby, eval_time: 30m}
      - alertname: SiderealOnStandby
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Sidereal has been on standby for half an hour.", action: sidereal standby --off}
  - interval: 1m
    input_series:
      - {series: 'sidereal_pool_waiting{pool="reports"}', values: 2x10 0 2x60}
    alert_rule_test:
      - {alertname: SiderealPoolFull, eval_time: 20m}
      - alertname: SiderealPoolFull
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: warning, pool: reports}
            exp_annotations: {summary: "Runs have been waiting for the pool reports for 15 minutes.", action: sidereal status}
  - interval: 1m
    input_series:
      - {series: 'sidereal_plugin_restarts_total{plugin="exec"}', values: 0x19 1x19 2+1x20}
    alert_rule_test:
      - {alertname: SiderealPluginCrashing, eval_time: 30m}
      - alertname: SiderealPluginCrashing
        eval_time: 44m
        exp_alerts:
          - exp_labels: {severity: warning, plugin: exec}
            exp_annotations: {summary: "The plugin exec keeps crashing.", action: sidereal runs --status failed}
  - interval: 1m
    input_series:
      - {series: 'sidereal_commit_duration_seconds_count', values: 0+10x60}
      - {series: 'sidereal_commit_duration_seconds_sum', values: 0+1x19 30+10x40}
    alert_rule_test:
      - {alertname: SiderealStoreSlow, eval_time: 19m}
      - alertname: SiderealStoreSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Commits take over half a second, and every start waits for one.", action: sidereal status}
  - name: an outage of 20 minutes
    interval: 1m
    input_series:
      - {series: 'sidereal_missed_times_total{job_name="backup", reason="down"}', values: 0x4 _x20 3x60}
    alert_rule_test:
      - {alertname: SiderealTimesMissed, eval_time: 24m}
      - {alertname: SiderealTimesMissed, eval_time: 41m}
      - alertname: SiderealTimesMissed
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job_name: backup, reason: down}
            exp_annotations: {summary: "backup has missed scheduled times (down).", action: sidereal runs --status missed}
  - name: an outage of three hours
    interval: 1m
    input_series:
      - {series: 'sidereal_missed_times_total{job_name="backup", reason="down"}', values: 0x4 _x180 3x60}
    alert_rule_test:
      - {alertname: SiderealTimesMissed, eval_time: 201m}
      - alertname: SiderealTimesMissed
        eval_time: 185m
        exp_alerts:
          - exp_labels: {severity: warning, job_name: backup, reason: down}
            exp_annotations: {summary: "backup has missed scheduled times (down).", action: sidereal runs --status missed}
  - name: a new pod
    interval: 1m
    input_series:
      - {series: 'sidereal_missed_times_total{instance="old", job_name="backup", reason="down"}', values: 0x4 stale}
      - {series: 'sidereal_missed_times_total{instance="new", job_name="backup", reason="down"}', values: _x9 3x60}
    alert_rule_test:
      - {alertname: SiderealTimesMissed, eval_time: 8m}
      - {alertname: SiderealTimesMissed, eval_time: 25m}
      - alertname: SiderealTimesMissed
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, instance: new, job_name: backup, reason: down}
            exp_annotations: {summary: "backup has missed scheduled times (down).", action: sidereal runs --status missed}
  - name: a second outage that misses as many times as the first
    interval: 1m
    input_series:
      - {series: 'sidereal_missed_times_total{job_name="backup", reason="down"}', values: 3x59 _x4 3x60}
      - {series: 'process_start_time_seconds', values: 0x59 _x4 3830x60}
    alert_rule_test:
      - {alertname: SiderealTimesMissed, eval_time: 59m}
      - {alertname: SiderealTimesMissed, eval_time: 80m}
      - alertname: SiderealTimesMissed
        eval_time: 64m
        exp_alerts:
          - exp_labels: {severity: warning, job_name: backup, reason: down}
            exp_annotations: {summary: "backup has missed scheduled times (down).", action: sidereal runs --status missed}
  - name: failed scrapes, with no new missed times
    interval: 1m
    input_series:
      - {series: 'sidereal_missed_times_total{job_name="backup", reason="down"}', values: 3x59 stale _x20 3x60}
      - {series: 'process_start_time_seconds', values: 0x59 stale _x20 0x60}
    alert_rule_test:
      - {alertname: SiderealTimesMissed, eval_time: 81m}
      - {alertname: SiderealTimesMissed, eval_time: 90m}
      - {alertname: SiderealTimesMissed, eval_time: 100m}
  - name: errors and crashes before the first scrape
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds', values: 0x60}
      - {series: 'sidereal_scheduler_errors_total', values: 1x60}
      - {series: 'sidereal_plugin_restarts_total{plugin="exec"}', values: 3x60}
    alert_rule_test:
      - {alertname: SiderealError, eval_time: 11m}
      - {alertname: SiderealPluginCrashing, eval_time: 16m}
      - alertname: SiderealError
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Sidereal has logged scheduler.error, as when its store cannot be written.", action: sidereal status}
      - alertname: SiderealPluginCrashing
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, plugin: exec}
            exp_annotations: {summary: "The plugin exec keeps crashing.", action: sidereal runs --status failed}
