package importer

import (
	"strings"
	"testing"
)

func TestWrongCrontabFormatGetsAHint(t *testing.T) {
	for _, line := range []string{
		"cd /srv/app && ./send", "test -s a && a", "php artisan schedule:run", "curl example.com", "backup.sh now",
		"git pull", "mail -s hello ops", "unknown-program argument",
	} {
		notWarned(t, Crontab, "@daily "+line, "use import")
		if _, result := load(t, SystemCrontab, "@daily "+line); !strings.Contains(result.Warnings.Error(), useUserFormat) {
			t.Errorf("%s has no hint:\n%v", line, result.Warnings)
		}
	}
	for _, line := range []string{"root poll", "www-data /srv/app/send", "www-data:www send", "git /srv/gc", "git cd /srv && gc", "root -n work"} {
		notWarned(t, SystemCrontab, "@daily "+line, "use import")
		warned(t, Crontab, "@daily "+line, "in:1: this command starts with")
		warned(t, Supercronic, "@daily "+line, "in:1: this command starts with")
	}
	// The file may come from a machine with other users.
	for _, line := range []string{"deploy /srv/app/send", "deploy cd /srv && send", "deploy [ -x a ] && a", "deploy A=1 send", "deploy php send.php"} {
		warned(t, Crontab, "@daily "+line, "in:1: this command starts with deploy")
		warned(t, SystemCrontab, "@daily "+line, `in:1: "deploy" is not a user on this machine`)
	}
	warned(t, Supercronic, "@daily -n work", `in:1: this command starts with "-n"`)
}

func TestUnrelatedFormatIsNamed(t *testing.T) {
	sources := map[Format]string{Crontab: "0 3 * * * work", CronJob: cronJob(daily, ""), Quartz: quartzFile("simple", "")}
	for right, source := range sources {
		for wrong := range sources {
			if wrong != right {
				refused(t, wrong, source, "in: this file is not in the "+string(wrong)+" format; use import "+string(right))
			}
		}
	}
}

func TestUserWithNoHomeStartsInTheRoot(t *testing.T) {
	for source, want := range map[string]string{"@daily nobody work": "/", "@daily www work": "~", "HOME=/srv\n@daily nobody work": "~"} {
		if cfg, _ := load(t, SystemCrontab, source); execData(t, cfg.Jobs[0]).Dir != want {
			t.Errorf("%q starts in %s", source, execData(t, cfg.Jobs[0]).Dir)
		}
	}
}

// countingMachine counts the lookups of users.
type countingMachine struct {
	testMachine
	lookups int
}

func (m *countingMachine) Home(user string) (string, bool) {
	m.lookups++
	return m.testMachine.Home(user)
}

func TestEachUserIsLookedUpOnce(t *testing.T) {
	machine := &countingMachine{}
	opts := options()
	opts.Machine = machine
	source := strings.Repeat("@daily root poll\n@daily deploy send\n", 10)
	if _, err := Import(SystemCrontab, []File{{Name: "in", Content: []byte(source)}}, opts); err != nil {
		t.Fatal(err)
	}
	if machine.lookups != 2 {
		t.Errorf("2 users were looked up %d times", machine.lookups)
	}
}
