scheduler:
  timezone: UTC
  wait_for: http://app/ # Start no job until the application answers.

jobs:
  - name: call-app
    plugin: http
    data: {url: "http://app/"}
    every: 1m
    start: now
    retry: 3
