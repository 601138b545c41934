# The jobs whose digests are in want.txt. Between them they use every key that baseDigest covers.
scheduler: {timezone: Europe/Berlin}
thread_pools: {reports: {size: 2}}
calendars:
  weekend: {weekdays: [sat, sun]}
  closed: {dates: [2127-12-24], annual: [01-02], monthdays: [15], hours: ["01:00-02:00"], cron: ["* * 5 ? * MON"], include: weekend}
defaults: {data: {team: core}}
jobs:
  - {name: plain, command: "true"}
  - {name: list, group: g, command: ["true", 1], env: {A: b}, dir: ., data: {n: 1, q: "1", l: [a, {b: ~}]}}
  - name: options
    command: "true"
    description: " Every option. "
    pool: reports
    overlap: replace
    timeout: 90s
    retry: {attempts: 3, delay: 1s, multiplier: 1.5, max_delay: 1m}
    recover: true
    paused: true
    inputs: [b, a]
    expect_success_within: 25h
    ping: http://127.0.0.1:1/ping
    priority: 7
  - {name: policy, command: "true", timezone: Asia/Tokyo, exclude: closed, on_excluded: later, misfire: skip, jitter: 2s, cron: H 9 * * *, start: 2127-01-01}
  - name: triggers
    command: "true"
    triggers:
      - {name: a, group: g, every: 90s, start: 2127-01-01, times: 5, priority: 1, data: {k: v}}
      - {every: 1h, between: "09:00-17:00", days: [mon, fri], start: 2127-01-01, end: "2128-01-01 12:00", exclude: weekend}
      - {every: 2 weeks, start: "2127-01-01 09:00", exclude: closed, on_excluded: earlier}
      - {at: "2127-03-01 09:00", timezone: UTC}
  - {name: after, command: "true", after: [plain, {job: g/list, status: [failed, cancelled]}]}
  - {name: watch, command: "true", watch: "*.csv", settle: 5s}
  - {name: later-keys, command: "true", kill_grace: 30s, renamed_from: [first, second], shell: sh, stdin: text}
listeners:
  - {name: page, command: "true", events: [job.failing, run.can*], match: {job: "a*", group: g}, except: {trigger: a}, backlog: 5, overlap: allow}
  - {name: tuned, command: "true", events: job.overdue, timeout: 5s, retry: 2, paused: true, description: d}
  - {name: veto, command: "true", veto: true, match: {job: plain}}
