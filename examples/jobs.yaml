# Run it with:  sidereal run -f examples/jobs.yaml
# Then edit it: a saved change takes effect within a second.

thread_pools:
  reports: {size: 2}

jobs:
  # The short form: one command, one schedule.
  - name: heartbeat
    command: echo "still here, scheduled for $SIDEREAL_SCHEDULED_AT"
    every: 2s
    start: now

  # A command gets each key of data as a variable. A trigger's data overrides the job's.
  - name: greet
    group: demo
    description: Greets at each start, and on weekday mornings in Berlin
    command: echo "$SIDEREAL_DATA_GREETING, $SIDEREAL_DATA_NAME"
    data: {greeting: Hello, name: world}
    triggers:
      - at: startup
      - name: morning
        cron: "0 9 * * mon-fri"
        timezone: Europe/Berlin
        data: {greeting: Guten Morgen}

  # Quartz's cron format works too. `sidereal check` describes each schedule in words.
  - name: report
    group: demo
    command: [echo, "closing the books for ${run:scheduled_at}"]
    pool: reports
    timeout: 10m
    cron: "0 18 10 ? * 6#3"
