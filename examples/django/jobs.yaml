# Run a Django project's management commands. Put this file next to manage.py.
# It expects a virtual environment in .venv, and the project's variables in .env. In that folder:
#
#   sidereal try clearsessions
#   sidereal run
defaults:
  env_file: .env
  # Without this, Python buffers its output, and loses the buffer if the run times out.
  env: {PYTHONUNBUFFERED: "1"}
  timeout: 30m
jobs:
  # The virtual environment's own python needs no activation.
  - name: clearsessions
    command: [.venv/bin/python, manage.py, clearsessions]
    cron: "@daily"

  # send_outbox stands for one of your own commands. It should raise CommandError
  # if it fails. A command that only prints an error exits with 0, which is a success.
  - name: send-outbox
    command: [.venv/bin/python, manage.py, send_outbox]
    every: 30s
    from: finish
