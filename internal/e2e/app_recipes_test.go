//go:build linux

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/internal/dockertest"
)

const sendOutboxCommand = `import os
from django.core.management.base import BaseCommand, CommandError


class Command(BaseCommand):
    def handle(self, *args, **options):
        raise CommandError("cannot reach " + os.environ["EMAIL_HOST"])
`

func TestDjangoExample(t *testing.T) {
	t.Parallel()
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import django").Run() != nil {
		skipUnlessCI(t, "this needs the package python3-django")
	}
	s := exampleDir(t, "django", "sqlite3")
	s.write(".env", "EMAIL_HOST=mail.example.com\n")
	s.shell(python + ` -m venv --system-site-packages --without-pip .venv
		.venv/bin/python -m django startproject shop .
		echo 'INSTALLED_APPS += ["shop"]' >> shop/settings.py
		.venv/bin/python manage.py migrate sessions
		sqlite3 db.sqlite3 "INSERT INTO django_session VALUES ('expired', '', '2001-01-01 00:00:00'), ('current', '', '2999-01-01 00:00:00')"`)
	s.write("shop/management/commands/send_outbox.py", sendOutboxCommand)
	e := s.start()
	s.output("trigger", "send-outbox")
	s.output("trigger", "clearsessions", "--wait")
	equal(t, "the sessions", s.shell("sqlite3 db.sqlite3 'SELECT session_key FROM django_session'"), "current\n")
	e.await(event{Event: "run.failed", Job: "send-outbox", Error: "CommandError: cannot reach mail.example.com"})
	e.stop()
}

func TestEnvFileExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "env-file")
	s.write(".env", "API_URL=http://shared\nAPI_TOKEN=first-token\nLOG_LEVEL=info\n")
	s.write(".env.staging", "API_URL=http://staging\n")
	e := s.start("--var", "stage=production")
	s.output("trigger", "sync")
	e.await(event{Event: "run.failed", Error: "cannot read the env_file .env.production"})

	s.write(".env.production", "API_URL=http://production\nAPI_TOKEN=second-token\n")
	equal(t, "the output", s.output("trigger", "sync", "--wait"), "Syncing http://production with the token ***, at log level debug\n")
	e.stop()
	equal(t, "the token is in the log", strings.Contains(e.log.String(), "second-token"), false)
}

func TestComposeServicesExample(t *testing.T) {
	t.Parallel()
	s := exampleDir(t, "compose-services", "docker-compose")
	s.write("compose.yaml", readFile(t, repository, "examples/compose-services/compose.yaml"))
	image := dockertest.Busybox(t)
	project := dockertest.Name("shop")
	s.env = append(s.env, "APP_IMAGE="+image, "COMPOSE_PROJECT_NAME="+project, "SIDEREAL_VAR_IMAGE="+image, "SIDEREAL_VAR_PROJECT="+project)
	t.Cleanup(func() { s.shell("docker-compose down --volumes") })
	s.shell("docker-compose up --detach")
	e := s.start()
	s.output("trigger", "report", "--wait")
	e.await(succeeded("compress"))
	e.stop()
	web := dockertest.Containers(t, "label=com.docker.compose.project="+project)[0]
	equal(t, "the report", dockertest.Docker(t, "exec", web, "sh", "-c", "zcat /reports/*.gz"), "Report of Corner Shop")
}
