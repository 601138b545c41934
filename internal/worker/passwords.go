package worker

import (
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/worker/secret"
)

// literalSecretsOfConfig returns the likely secrets that are written directly in jobs' data.
func literalSecretsOfConfig(c *config.Config) (passwords []string) {
	for _, job := range c.Jobs {
		passwords = append(passwords, literalSecrets(job.Data)...)
		for _, trigger := range job.Triggers {
			passwords = append(passwords, literalSecrets(trigger.Own)...)
		}
		for _, trigger := range job.RequestTriggers() {
			passwords = append(passwords, literalSecrets(trigger.Own)...)
		}
	}
	return passwords
}

// literalSecrets returns the passwords of a data map's URLs, its signing keys, and the likely secrets in its env.
func literalSecrets(v *data.Value) []string {
	if v == nil {
		return nil
	}
	secrets := urlPasswords(v)
	if env := v.Get("env"); env != nil {
		for _, field := range env.Fields {
			secrets = append(secrets, secret.VariableSecrets(field.Key, field.Value.Text)...)
		}
	}
	if sign := v.Get("sign"); sign != nil {
		for _, key := range append([]*data.Value{sign}, sign.Items...) {
			if secret.IsSigningKey(key.Text) {
				secrets = append(secrets, key.Text)
			}
		}
	}
	// A reference only names a secret, and errors must be able to quote it.
	return slices.DeleteFunc(secrets, func(text string) bool { return strings.Contains(text, "${") })
}

// urlPasswords returns the passwords of the URLs anywhere in v, except for shell variables.
func urlPasswords(v *data.Value) []string {
	if v == nil {
		return nil
	}
	passwords := slices.DeleteFunc(secret.URLPasswords(v.Text), func(password string) bool { return strings.HasPrefix(password, "$") })
	for _, item := range v.Items {
		passwords = append(passwords, urlPasswords(item)...)
	}
	for _, field := range v.Fields {
		passwords = append(passwords, urlPasswords(field.Value)...)
	}
	return passwords
}
