# yaml-language-server: $schema=jobs.schema.json
#
#   sidereal run      runs these jobs; an edit takes effect as you save it
#   sidereal check    finds mistakes, and says each schedule in words
#   sidereal status   shows what is going on

jobs:
  - name: hello
    command: echo "Hello, as due at $SIDEREAL_SCHEDULED_AT"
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

# To be told when a job starts to fail, and when it is well again:
# listeners:
#   - name: alert
#     events: [job.failing, job.healthy, config.rejected]
#     plugin: http
#     data: {url: "${env:SLACK_WEBHOOK}", json: {text: "${event:summary}"}}
