package worker

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// checkResults returns an error if a result contains a secret. Masking it would give the next job a wrong value.
func (c *call) checkResults(results map[string]string) error {
	if len(results) == 0 {
		return nil
	}
	secrets := c.worker.opts.Secrets
	secrets.Refresh()
	for _, name := range slices.Sorted(maps.Keys(results)) {
		// A secret can contain =, so a line of the result file may have split it into a name and a value.
		if holdsSecret(secrets, []byte(name+"="+results[name])) || holdsSecret(secrets, []byte(results[name])) {
			return &pluginhost.Failure{Message: "cannot keep one of the run's results: " + errSecret.Error(), Permanent: true}
		}
	}
	return nil
}

// parentResult returns the value of an ${after:} reference.
func (r *run) parentResult(ref data.Ref) (string, error) {
	job, name := ref.Result()
	var results map[string]string
	for _, key := range r.Job.ParentKeys(job) {
		if results == nil {
			results = r.ParentResults[key]
		}
	}
	value, found := results[name]
	switch {
	case value == "" && ref.HasDefault:
		return ref.Default, nil
	case found:
		return value, nil
	}
	remedy := fmt.Sprintf("set it in %s, or give a default, as in ${after:%s:-none}", job, ref.Name)
	if near, ok := data.Nearest(name, slices.Sorted(maps.Keys(results))); ok {
		remedy = fmt.Sprintf("did you mean %q?", near)
	}
	// Another attempt would get the same results.
	return "", &pluginhost.Failure{Message: fmt.Sprintf("%s has no value, because this run got no result %q from %s; %s", ref, name, job, remedy), Permanent: true}
}
