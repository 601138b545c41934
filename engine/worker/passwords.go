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
	var visit func(*data.Value)
	visit = func(v *data.Value) {
		if v == nil {
			return
		}
		passwords = append(passwords, secret.URLPasswords(v.Text)...)
		for _, item := range v.Items {
			visit(item)
		}
		for _, field := range v.Fields {
			visit(field.Value)
		}
	}
	for _, job := range c.Jobs {
		visit(job.Data)
		for _, trigger := range job.Triggers {
			visit(trigger.Own)
		}
		for _, cause := range job.Causes() {
			visit(cause.Own)
		}
	}
	// A reference or a shell variable only names a password, and errors must be able to quote it.
	return slices.DeleteFunc(passwords, func(password string) bool {
		return strings.HasPrefix(password, "$") || strings.Contains(password, "${")
	})
}
