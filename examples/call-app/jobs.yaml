# Call an endpoint of your application on a schedule. In this folder:
#
#   export TASK_URL=http://localhost:8080/tasks/expire-carts APP_TOKEN=...
#   sidereal try expire-carts    # sends one request now
#   sidereal run
jobs:
  - name: expire-carts
    cron: "*/15 * * * *"
    plugin: http
    data:
      url: "${env:TASK_URL}"
      method: POST
      headers: {Authorization: "Bearer ${env:APP_TOKEN}"}
      query: {before: "${run:scheduled_at}"}
    timeout: 2m
    # All attempts of a run send the same Idempotency-Key header, so the
    # application can recognise a repeated request.
    retry: {attempts: 5, delay: 2s}
