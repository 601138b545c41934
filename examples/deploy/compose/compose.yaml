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
    stop_grace_period: 40s # Above scheduler.shutdown_timeout.
    volumes:
      - ./jobs:/etc/sidereal:ro # The folder, since a file mounted by itself can miss edits.
      - state:/var/lib/sidereal # What has run. Without it, a new container forgets.
    read_only: true
    tmpfs:
      - /tmp:exec # sidereal check runs its copies of plugins here.
    cap_drop: [ALL]
    mem_limit: 256m
    cpus: 1

volumes:
  state:
