# Give commands the variables in your application's .env files. In this folder:
#
#   printf 'API_URL=http://localhost:8080\nAPI_TOKEN=...\n' > .env
#   touch .env.staging           # for the values that differ in staging
#   sidereal try sync
#   sidereal run                 # or, with .env.production: sidereal run --var stage=production
vars: {stage: staging}
defaults:
  # The files are read at each run. The second one overrides the first.
  env_file: [.env, ".env.${var:stage}"]
jobs:
  - name: sync
    cron: "@hourly"
    timeout: 10m
    # A job's env overrides the files.
    env: {LOG_LEVEL: debug}
    # Replace this with your command. The token appears as *** in the output.
    command: echo "Syncing $API_URL with the token $API_TOKEN, at log level $LOG_LEVEL"
