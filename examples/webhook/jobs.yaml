# A Slack message when a job starts failing, and another when it works
# again. Further failures in between send nothing. In this folder:
#
#   export SLACK_WEBHOOK=https://chat.example.com/hooks/ops
#   sidereal try chat --event job.failing    # sends a sample
#   sidereal run
#   touch heartbeat                          # in another terminal
jobs:
  - name: heartbeat
    description: Check that the application has touched its file in the last five minutes
    every: 1s
    start: now
    command: test -n "$(find heartbeat -mmin -5)"

listeners:
  - name: chat
    plugin: notify
    # While the chat server is down, the messages wait in order.
    retry: {attempts: 10, delay: 1s}
    data:
      service: slack
      # The URL is a secret. As a reference, it is never stored or logged.
      url: "${env:SLACK_WEBHOOK}"
