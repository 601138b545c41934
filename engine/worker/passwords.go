package worker

import (
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/secret"
)

// literalPasswords returns the passwords of the URLs that are typed into jobs' data.
func literalPasswords(c *config.Config) (passwords []string) {
	for _, job := range c.Jobs {
		passwords = append(passwords, urlPasswords(job.Data)...)
		for _, trigger := range job.Triggers {
			passwords = append(passwords, urlPasswords(trigger.Own)...)
		}
		for _, cause := range job.Causes() {
			passwords = append(passwords, urlPasswords(cause.Own)...)
		}
	}
	return passwords
}

// urlPasswords returns the passwords of the URLs anywhere in v.
func urlPasswords(v *data.Value) []string {
	if v == nil {
		return nil
	}
	passwords := secret.URLPasswords(v.Text)
	for _, item := range v.Items {
		passwords = append(passwords, urlPasswords(item)...)
	}
	for _, field := range v.Fields {
		passwords = append(passwords, urlPasswords(field.Value)...)
	}
	// A reference or a shell variable only names a password, and errors must be able to quote it.
	return slices.DeleteFunc(passwords, func(password string) bool {
		return strings.HasPrefix(password, "$") || strings.Contains(password, "${")
	})
}
