# Run jobs in the containers of a Compose project, from a scheduler on the host.
# The scheduler's user needs access to Docker's socket. In this folder:
#
#   docker compose --project-name shop up --detach
#   sidereal try report
#   sidereal run
vars:
  project: shop
  image: busybox
jobs:
  # This runs in the service's container, with the container's programs, variables and volumes.
  - name: report
    container: web
    data: {project: "${var:project}"}
    command: echo "Report of $SHOP_NAME" > "/reports/$SIDEREAL_SCHEDULED_AT.txt"
    cron: "0 6 * * *"
    timeout: 10m
    # The run fails while the service is stopped. The retries cover a redeployment.
    retry: {attempts: 5, delay: 30s}

  # This runs in a new container with its own limits, so it cannot use up the service's memory.
  - name: compress
    image: ${var:image}
    data:
      # Compose starts the name of each volume with the project's name.
      volumes: ["${var:project}_reports:/reports"]
      network: none
      memory: 256M
    command: find /reports -name '*.txt' -exec gzip -f {} +
    after: report
    timeout: 10m
