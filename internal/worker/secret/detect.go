package secret

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

var (
	secretName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|_(KEY|PASS|PWD)$`)
	})
	// A variable such as TOKEN_TTL=3600000 or USE_SECRET=enabled is a setting, and
	// masking its value would only damage output. PGPASSWORD=123456 is a secret.
	quantityName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|_)(TTL|TIMEOUT|LIFETIME|EXPIR[A-Z]*|AGE|INTERVAL|DURATION|SECONDS|MS|LENGTH|SIZE|COUNT|LIMIT|MIN|MAX)(_|$)`)
	})
	quantity    = regexp.MustCompile(`^([0-9.]+(ms|s|m|h|d)?)+$`)
	switchValue = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(enabled?|disabled?|required|optional|true|false|yes|no|on|off|[01]?)$`)
	})

	// The user name and password end at the last @, because people leave an @ in a password unescaped.
	loginPassword     = regexp.MustCompile(`://[^\s"/:]*:([^\s"/]+)@`)
	parameterPassword = regexp.MustCompile(`(?i)[?&;]\w*(?:password|passwd|pwd)=([^\s"&;]+)`)
)

// inheritedSecrets returns the likely secrets among NAME=VALUE pairs.
func inheritedSecrets(environ []string) (secrets []string) {
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		secrets = append(secrets, VariableSecrets(name, value)...)
		secrets = append(secrets, URLPasswords(value)...)
	}
	return secrets
}

// VariableSecrets returns the text to mask if a variable's name suggests a secret.
func VariableSecrets(name, value string) []string {
	if !isSecretVariable(name, value) {
		return nil
	}
	return []string{withContext(value, name+"="+value)}
}

// withContext returns a secret or, if it is too short to be masked by itself, the text around it.
func withContext(secret, context string) string {
	// A short text that starts with $ is a shell variable, and not a secret.
	if longEnough(secret) || strings.HasPrefix(secret, "$") {
		return secret
	}
	return context
}

func isSecretVariable(name, value string) bool {
	isPath := strings.HasSuffix(strings.ToUpper(name), "_FILE")
	isSetting := switchValue().MatchString(value) || quantityName().MatchString(name) && quantity.MatchString(value)
	return secretName().MatchString(name) && !isPath && !isSetting
}

// URLPasswords returns the passwords of the URLs in text, both as they are
// written and decoded. It does not use url.Parse, which refuses many connection
// strings that drivers accept, and finds no URL inside other text. A short password
// is returned together with its user name or its parameter's name.
func URLPasswords(text string) (passwords []string) {
	if !strings.Contains(text, "://") {
		return nil
	}
	for _, expression := range []*regexp.Regexp{loginPassword, parameterPassword} {
		for _, match := range expression.FindAllStringSubmatch(text, -1) {
			written := match[1]
			passwords = append(passwords, withContext(written, match[0]))
			if decoded, err := url.PathUnescape(written); err == nil && decoded != written {
				passwords = append(passwords, decoded)
			}
		}
	}
	return passwords
}
