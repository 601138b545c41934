package config

import (
	"strings"
	"testing"
	"time"
)

func TestWarnsOfVariablesThatAnotherUserDoesNotInherit(t *testing.T) {
	t.Setenv("BACKUP_DIR", "/backups")
	t.Setenv("HOME", "/home/engine")
	for keys, wantWarning := range map[string]bool{
		`user: "54321", command: 'ls "$BACKUP_DIR/"'`:                      true,
		`user: "54321:5", command: [sh, -c, 'ls "${BACKUP_DIR:-.}"']`:      true,
		`user: "54321", command: 'ls "$BACKUP_DIR"', env: {BACKUP_DIR: x}`: false,
		`user: "54321", command: 'ls "$HOME" "$SIDEREAL_JOB" "$NOT_SET"'`:  false,
		`user: "root:5", command: 'ls "$BACKUP_DIR"'`:                      false,
		`command: 'ls "$BACKUP_DIR"'`:                                      false,
	} {
		warnings := mustParse(t, "jobs: [{name: a, "+keys+"}]").Warnings(time.Now())
		warned := len(warnings) == 1 && strings.Contains(warnings[0].Cause, "does not inherit $BACKUP_DIR")
		if warned != wantWarning || !warned && len(warnings) > 0 {
			t.Errorf("%s: got %q", keys, warnings)
		}
	}
}
