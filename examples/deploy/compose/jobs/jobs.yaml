scheduler: {timezone: UTC}

jobs:
  - name: clear-sessions
    container: app # A service in compose.yaml. The command gets that container's environment.
    command: ./manage clear-sessions
    every: 1m
    start: now
    retry: 3 # The application may be restarting.
