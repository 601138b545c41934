# An application, its PostgreSQL, and Sidereal, which runs jobs in the application's container.
# In this folder:
#
#   echo "DOCKER_GID=$(stat -c %g /var/run/docker.sock)" >.env   # with Docker Desktop, use 0
#   docker compose up --detach
#   docker compose exec sidereal sidereal status
services:
  app: # Replace this service with your application. These two scripts only need psql.
    image: postgres:17-alpine
    working_dir: /app
    command: ./serve
    volumes:
      - ./app:/app:ro
    environment: {PGHOST: db, PGUSER: shop, PGPASSWORD: change-this-password}
    restart: unless-stopped
    healthcheck:
      test: ./manage count-sessions
      interval: 3s
      start_period: 1m
    depends_on:
      db: {condition: service_healthy}

  db:
    image: postgres:17-alpine
    environment: {POSTGRES_USER: shop, POSTGRES_PASSWORD: change-this-password}
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      test: pg_isready --host=127.0.0.1 --username=shop
      interval: 3s
      start_period: 1m

  sidereal:
    image: sidereal
    build: ../../..
    volumes:
      - ./jobs:/etc/sidereal:ro # Mount the folder. A file that is mounted alone can miss edits.
      - state:/var/lib/sidereal # The record of what has run. It must outlive the container.
      - /var/run/docker.sock:/var/run/docker.sock # Access to this socket is root access to the host.
    group_add:
      - ${DOCKER_GID:?set it to the group id of /var/run/docker.sock}
    depends_on: # Sidereal starts after the application, and stops before it.
      app: {condition: service_healthy}
    restart: unless-stopped
    stop_grace_period: 40s # Longer than scheduler.shutdown_timeout.
    read_only: true
    tmpfs:
      - /tmp:exec # sidereal check runs its copies of plugins here.
    cap_drop: [ALL]
    mem_limit: 128m
    cpus: 1

volumes:
  database:
  state:
