package secret

import (
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

func TestWhichInheritedValuesAreMasked(t *testing.T) {
	for variable, want := range map[string]string{
		"PGPASSWORD=hunter2":               "***",
		"PGPASSWORD=123456":                "***",
		"AWS_SECRET_ACCESS_KEY=abc/def+g=": "***",
		"GITHUB_TOKEN_2=abcdefg":           "***",
		"stripe_api_key=abcdefg":           "***",
		"MYSQL_PWD=hunter2":                "***",
		"BORG_PASSPHRASE=correct horse":    "***",
		"MAX_TOKEN=abcdefg":                "***",
		"PASSWORD_FILE=/run/secrets/db":    "/run/secrets/db",
		"KEYBOARD_KEY_MAP=us-intl":         "us-intl",
		"OLDPWD=/home/someone":             "/home/someone",
		"TOKEN_TTL=1":                      "1",
		"TOKEN_TTL=3600000":                "3600000",
		"SECRET_MAX_AGE=720h0m0s":          "720h0m0s",
		"MAX_TOKENS=100000":                "100000",
		"USE_SECRET=true":                  "true",
		"USE_SECRET=Disabled":              "Disabled",
		"EMPTY_SECRET=":                    "",

		"DB=postgres://app:abc@db/app":                         "postgres***db/app",
		"DB=redis://:x@cache":                                  "redis***cache",
		"DB=jdbc:mysql://db/app?password=abc&user=a":           "jdbc:mysql://db/app***&user=a",
		"DB=postgres://app:$PW@db/app":                         "postgres://app:$PW@db/app",
		"DB=postgres://app:hunter2@db/app":                     "postgres://app:***@db/app",
		"DB=postgres://app:p@ss#1?x@db1:5432,db2/app":          "postgres://app:***@db1:5432,db2/app",
		"DB=redis://:hunter2@a redis://me@x.org:hunter3@b":     "redis://:***@a redis://me@x.org:***@b",
		"DB=jdbc:postgresql://db/app?user=a&password=hunter2":  "jdbc:postgresql://db/app?user=a&password=***",
		"DB=jdbc:sqlserver://db;Password=hunter2;encrypt=true": "jdbc:sqlserver://db;Password=***;encrypt=true",
		"SITE=https://example.com:8443/users/me@example.com":   "https://example.com:8443/users/me@example.com",
		`SITES=["http://a:8080","someone@example.com"]`:        `["http://a:8080","someone@example.com"]`,
	} {
		_, value, _ := strings.Cut(variable, "=")
		if got := keeperWith(inheritedSecrets([]string{variable})...).Mask(value); got != want {
			t.Errorf("%s is masked as %s", variable, got)
		}
	}
}

func TestWhereEachKindOfSecretIsProtected(t *testing.T) {
	t.Setenv("TEST_PASSWORD", "inherited")
	t.Setenv("TEST_TOKEN", "referenced")
	t.Setenv("TEST_URL", "postgres://app:url%2Fpassword@db")
	dir, k := t.TempDir(), New()
	write(t, dir, "url", "amqp://app:file-password@mq\n")
	k.Hide("literal-token")
	k.Learn(dir, []data.Ref{env("TEST_TOKEN"), env("TEST_URL"), file("url")}, "typed-password")
	for value, want := range map[string]protection{
		"inherited": maskInOutput, "url/password": maskInOutput, "file-password": maskInOutput, "typed-password": maskInOutput,
		"literal-token": maskEverywhere,
		"referenced":    neverStore, "postgres://app:url%2Fpassword@db": neverStore,
	} {
		var events collector
		k.Sink(&events).Publish(event.Event{Error: value, Line: value, Note: value})
		if e := events[0]; e.Error != Mask || e.Line != Mask || (e.Note == Mask) != (want >= maskEverywhere) {
			t.Errorf("%s is published as %+v", value, e)
		}
		if got := k.MaskDeclared(value); (got == Mask) != (want >= maskEverywhere) {
			t.Errorf("%s is %s in data", value, got)
		}
		if got := k.HoldsReference(value); got != (want == neverStore) {
			t.Errorf("%s is refused: %t", value, got)
		}
	}
	if _, err := k.Resolve(dir, env("TEST_PASSWORD")); err != nil || !k.HoldsReference("inherited") {
		t.Errorf("an inherited value is not refused once a reference names it (%v)", err)
	}
}

func TestAShortSecretIsMaskedBesideItsName(t *testing.T) {
	k := keeperWith(inheritedSecrets([]string{"PGPASSWORD=abc", "USE_SECRET=true", "EMPTY_SECRET="})...)
	if got := k.Mask("abc PGPASSWORD=abc USE_SECRET=true EMPTY_SECRET="); got != "abc *** USE_SECRET=true EMPTY_SECRET=" {
		t.Errorf("got %s", got)
	}
}
