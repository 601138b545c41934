# From the top of the repository:
#
#   go build -o examples/remind/plugins/sidereal-plugin-remind ./examples/remind
#   go run . run -f examples/remind/jobs.yaml
#
# While it runs, edit the plans, or change main.go and build it again.
plugins: {dir: plugins}

jobs:
  - name: job1
    group: group1
    description: Print the plans
    plugin: remind
    data:
      plans:
        - {date: "March 1, 2027", task: Renew the certificates}
        - {date: "March 19, 2027", task: Rehearse a restore from backup}
    triggers:
      - {name: once, at: next-minute}
      - {name: often, every: 2s, start: +2s}
      - {name: third-friday, cron: "0 18 10 ? * 6#3"}
