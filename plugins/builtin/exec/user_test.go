package exec

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
)

// directory makes getent and id answer as they do on a machine that has LDAP.
func directory(t *testing.T) {
	dir := t.TempDir()
	for name, script := range map[string]string{
		"getent": `case "$*" in
			"passwd ldap-user" | "passwd 70001") echo 'ldap-user:*:70001:70002:A User:/home/ldap:/bin/sh' ;;
			"group ldap group" | "group 70003") echo 'ldap group:*:70003:' ;;
			"passwd damaged") echo 'damaged:*:::::' ;;
			"passwd unreachable") echo 'no server' >&2; exit 1 ;;
			*) exit 2 ;;
			esac`,
		"id": `case $3 in ldap-user) echo 70002 70003 ;; root) echo 0 70003 ;; *) exit 1 ;; esac`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir)
}

func TestAccounts(t *testing.T) {
	directory(t)
	ldap := func(gid uint32) account {
		return account{&syscall.Credential{Uid: 70001, Gid: gid, Groups: []uint32{70002, 70003}}, "ldap-user", "/home/ldap"}
	}
	for spec, want := range map[string]account{
		"ldap-user":            ldap(70002),
		"70001":                ldap(70002),
		"ldap-user:ldap group": ldap(70003),
		"70009":                {&syscall.Credential{Uid: 70009, Gid: 70009}, "70009", "/"},
		"70003":                {&syscall.Credential{Uid: 70003, Gid: noGroup}, "70003", "/"},
		"70003:70003":          {&syscall.Credential{Uid: 70003, Gid: 70003}, "70003", "/"},
	} {
		if got, err := lookUpAccount(t.Context(), spec); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %+v, %v; want %+v", spec, got, got.credential, err, want.credential)
		}
	}
	if got, err := lookUpAccount(t.Context(), "root:70009"); err != nil || !reflect.DeepEqual(got.credential.Groups, []uint32{0, 70003}) {
		t.Errorf("a local user's groups from NSS: got %+v, %v", got.credential, err)
	}
	for spec, want := range map[string]string{
		"absent":           `no user "absent"`,
		":70003":           `no user ""`,
		"-1":               `no user "-1"`,
		"4294967295":       `no user "4294967295"`,
		"-4294967296":      `no user "-4294967296"`,
		"damaged":          "no valid ids",
		"unreachable":      "getent failed (exit status 1): no server",
		"ldap-user:absent": `no group "absent"`,
		"ldap-user:":       `no group ""`,
	} {
		if _, err := lookUpAccount(t.Context(), spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}
