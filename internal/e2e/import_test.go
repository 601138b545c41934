package e2e

import (
	"os"
	"testing"
)

func TestImportedJobsRunAsTheirUser(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		skipUnlessCI(t, "only root can change user")
	}
	s := newTestDir(t, "")
	must(t, os.Chmod(s.dir, 0o700)) // The jobs must not need to enter the config's folder.
	for _, c := range []struct{ format, source, want string }{
		// This uid has no passwd entry.
		{"cronjob", `{kind: CronJob, metadata: {name: id}, spec: {schedule: "30 2 * * *", jobTemplate: {spec: {template: {spec: {
			securityContext: {runAsUser: 10001}, containers: [{image: x, command: [id, -u]}]}}}}}}`, "10001\n"},
		// On most systems, this user's home does not exist.
		{"system-crontab", "30 2 * * * nobody id -un", "nobody\n"},
	} {
		s.write("source", c.source)
		s.write("jobs.yaml", s.output("import", c.format, "source"))
		s.output("check")
		if got := s.output("try", "id"); got != c.want {
			t.Errorf("the %s job printed %q, want %q", c.format, got, c.want)
		}
	}
}
