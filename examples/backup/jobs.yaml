# A nightly backup of a SQLite database, with retries and an alert.
# It needs sqlite3 and gzip. In this folder:
#
#   sqlite3 app.db 'CREATE TABLE notes (text)'
#   export ALERT_URL=https://chat.example.com/hooks/ops
#   sidereal run
#   sidereal trigger backup --wait    # in another terminal
jobs:
  - name: backup
    description: Copy app.db to backups/, check the copy, and keep the newest 14
    cron: "0 3 * * *"
    timeout: 1h
    # A locked database is often free a moment later: wait 2 s, 20 s, then 200 s.
    retry: {attempts: 4, delay: 2s, multiplier: 10}
    # The script is safe to repeat, so it may run again after a crash.
    recover: true
    # This also detects a night on which the job did not run at all.
    expect_success_within: 26h
    command: |
      mkdir -p backups
      rm -f backups/.partial*
      sqlite3 -readonly app.db "VACUUM INTO 'backups/.partial'"
      test "$(sqlite3 backups/.partial 'PRAGMA integrity_check')" = ok
      gzip backups/.partial
      # Only a checked copy gets its final name. Every attempt uses the same name.
      mv backups/.partial.gz "backups/app-$SIDEREAL_SCHEDULED_AT.db.gz"
      ls -r backups/app-*.db.gz | tail -n +15 | xargs rm -f

listeners:
  # One message when the last attempt fails, and one when backups work again.
  - name: alert
    events: [job.failing, job.overdue, job.healthy]
    match: {job: backup}
    plugin: http
    data:
      url: "${env:ALERT_URL}"
      json: {text: "${event:summary}"}
