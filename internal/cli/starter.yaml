# yaml-language-server: $schema=jobs.schema.json
#
#   sidereal run      runs these jobs; an edit takes effect as you save it
#   sidereal check    finds errors, and describes each schedule
#   sidereal status   shows what is running and what is failing

jobs:
  - name: hello
    command: echo "Hello, scheduled for $SIDEREAL_SCHEDULED_AT"
    every: 10s
    start: now

  # A crontab's five fields work, and so do Quartz's six or seven.
  # - name: backup
  #   command: |   # stops at the first line that fails
  #     pg_dump -f app.tmp app
  #     mv app.tmp app.sql
  #   cron: "0 3 * * *"
  #   timezone: Europe/Berlin
  #   timeout: 1h
  #   retry: 3

# To get an alert when a job starts failing, and when it recovers:
# listeners:
#   - name: alert
#     plugin: notify   # for slack, discord, teams, telegram, ntfy or pagerduty
#     data: {service: slack, url: "${env:SLACK_WEBHOOK}"}
