# From the top of the repository:
#
#   go build -o examples/exceptions/plugins/sidereal-plugin-exceptions ./examples/exceptions
#   go run . run -f examples/exceptions/jobs.yaml
jobs:
  # The first attempt fails and saves a correction. The retry and all later runs succeed.
  - name: repair
    plugin: exceptions/repair
    data: {denominator: 0}
    every: 10s
    start: now

  # The first run fails and pauses the job. Change the denominator, then run "sidereal resume give-up".
  - name: give-up
    plugin: exceptions/give-up
    data: {denominator: 0}
    triggers:
      - {name: often, every: 5s, start: now}
      - {name: nightly, cron: "0 3 * * *"}
