# Skip a group of jobs while a file named "frozen" exists. In this folder:
#
#   sidereal run
#   touch frozen                            # in another terminal
#   sidereal trigger deploy/website --wait  # is skipped
#   rm frozen
jobs:
  - name: website
    group: deploy
    cron: "@hourly"
    command: echo "Deploying the website"

  # This job is not in the group, so it also runs during a freeze.
  - name: report
    cron: "@hourly"
    command: echo "Writing the report"

listeners:
  # A veto listener runs before each matching run. Exit status 0 lets the run
  # start, and 99 skips it. Any other status fails the run.
  - name: freeze
    veto: true
    match: {group: deploy}
    command: |
      if [ -e frozen ]; then
        echo "deployments are frozen"
        exit 99
      fi
