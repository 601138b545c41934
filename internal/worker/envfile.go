package worker

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// withEnvFiles returns v with the variables of the job's env files added to env. The job's own env wins.
func (c *call) withEnvFiles(ctx context.Context, v *data.Value, withheld []string) (*data.Value, error) {
	if len(c.definition.EnvFiles) == 0 {
		return v, nil
	}
	// A file can refer only to what a command would inherit, because a job may be able to write the file.
	variables, err := c.worker.opts.Secrets.ReadEnvFiles(ctx, c.configState.dir, c.definition.EnvFiles, func(name string) (string, bool) {
		if strings.HasPrefix(name, "SIDEREAL_") || slices.Contains(withheld, name) {
			return "", false
		}
		return os.LookupEnv(name)
	})
	if err != nil {
		return nil, err
	}
	env := data.Value{Kind: data.Map}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if ownEnv(c.data).Get(name) == nil {
			literal := strings.ReplaceAll(variables[name], "${", "$${") // A value is never a reference.
			env.Fields = append(env.Fields, data.Field{Key: name, Value: &data.Value{Kind: data.Quoted, Text: literal}})
		}
	}
	return data.Merge(v, &data.Value{Kind: data.Map, Fields: []data.Field{{Key: "env", Value: &env}}}), nil
}
