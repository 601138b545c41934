# A nightly PostgreSQL backup that keeps the newest 7 dumps.
# It needs pg_dump and pg_restore. In this folder:
#
#   export PGHOST=localhost PGUSER=app PGPASSWORD=... PGDATABASE=app
#   sidereal try backup    # makes one backup now
#   sidereal run
jobs:
  - name: backup
    description: Dump the database to backups/, check the dump, and keep the newest 7
    cron: "0 3 * * *"
    timeout: 2h
    retry: {attempts: 3, delay: 5m}
    # The script is safe to repeat, so it may run again after a crash.
    recover: true
    expect_success_within: 26h
    # The script stops at the first command that fails. So old dumps are
    # deleted only after a new dump has been written and checked.
    command: |
      umask 077
      mkdir -p backups
      pg_dump --format=custom --no-password --file=backups/.partial
      # Read the whole dump, without restoring it anywhere.
      pg_restore --file=/dev/null backups/.partial
      mv backups/.partial "backups/db-$SIDEREAL_SCHEDULED_AT.dump"
      # Delete by count. Deleting by age would remove every dump after a long outage.
      ls -r backups/db-*.dump | tail -n +8 | xargs rm -f
