scheduler: {timezone: UTC}

jobs:
  - name: tidy-up
    command: echo "your application's command goes here"
    triggers:
      - at: startup
      - cron: "0 3 * * *"
