# Prometheus alert rules for Sidereal. They expect the scrape job to be named "sidereal".
groups:
  - name: sidereal
    rules:
      - alert: SiderealDown
        expr: up{job="sidereal"} == 0 or absent(up{job="sidereal"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Sidereal cannot be scraped, so its jobs may not be running.
          action: sidereal health
      - alert: SiderealStuck
        expr: sidereal_responsive == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Sidereal is up, but its scheduler does not answer.
          action: sidereal health
      - alert: SiderealError
        # increase() does not see what a process counted before its first scrape.
        expr: |
          increase(sidereal_scheduler_errors_total[10m]) > 0
          or sidereal_scheduler_errors_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
        labels: {severity: critical}
        annotations:
          summary: Sidereal has logged scheduler.error, as when its store cannot be written.
          action: sidereal status
      - alert: SiderealJobFailing
        expr: sidereal_job_failing > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} is failing."
          action: sidereal status
      - alert: SiderealJobOverdue
        expr: sidereal_job_overdue > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} has not succeeded within expect_success_within."
          action: sidereal status
      - alert: SiderealTimesMissed
        # The times that an outage missed are counted before the first scrape, where increase() does not
        # see them. The second line covers a new process. The third covers a new series, or a gap in one.
        expr: |
          increase(sidereal_missed_times_total[15m]) > 0
          or sidereal_missed_times_total > 0 and on (job, instance) time() - process_start_time_seconds < 900
          or sidereal_missed_times_total > (last_over_time(sidereal_missed_times_total[1h] offset 15m) or 0 * sidereal_missed_times_total)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} has missed scheduled times ({{ $labels.reason }})."
          action: sidereal runs --status missed
      - alert: SiderealConfigRejected
        expr: sidereal_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The jobs file is rejected, and the previous config is still active.
          action: sidereal status
      - alert: SiderealOnStandby
        expr: sidereal_standby == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Sidereal has been on standby for half an hour.
          action: sidereal standby --off
      - alert: SiderealPoolFull
        expr: sidereal_pool_waiting > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Runs have been waiting for the pool {{ $labels.pool }} for 15 minutes."
          action: sidereal status
      - alert: SiderealPluginCrashing
        expr: |
          increase(sidereal_plugin_restarts_total[15m]) >= 3
          or sidereal_plugin_restarts_total >= 3 and on (job, instance) time() - process_start_time_seconds < 900
        labels: {severity: warning}
        annotations:
          summary: "The plugin {{ $labels.plugin }} keeps crashing."
          action: sidereal runs --status failed
      - alert: SiderealStoreSlow
        expr: rate(sidereal_commit_duration_seconds_sum[5m]) / rate(sidereal_commit_duration_seconds_count[5m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits take over half a second, and every start waits for one.
          action: sidereal status
