# Sidereal beside an application. In this folder:
#
#   docker compose up
#   docker compose exec sidereal sidereal status
services:
  app:
    image: nginx:alpine # Your application.

  sidereal:
    image: sidereal
    build: ../../..
    restart: unless-stopped
    stop_grace_period: 40s # Longer than scheduler.shutdown_timeout.
    volumes:
      - ./jobs:/etc/sidereal:ro # Mount the folder. A file that is mounted alone can miss edits.
      - state:/var/lib/sidereal # The record of what has run. It must outlive the container.
    read_only: true
    tmpfs:
      - /tmp:exec # sidereal check runs its copies of plugins here.
    cap_drop: [ALL]
    mem_limit: 256m
    cpus: 1

volumes:
  state:
