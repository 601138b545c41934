package worker

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// withEnvFiles returns v with the variables of the job's env files added to env. The job's own env wins.
func (c *call) withEnvFiles(ctx context.Context, v *data.Value, withheld []string) (*data.Value, error) {
	if len(c.definition.EnvFiles) == 0 {
		return v, nil
	}
	files, err := c.worker.opts.Secrets.ReadEnvFiles(ctx, c.configState.dir, c.definition.EnvFiles, func(name string) (string, bool) {
		return c.lookUpForEnvFile(ctx, name, withheld)
	})
	if err != nil {
		return nil, err
	}
	for _, warning := range files.Warnings {
		c.print(proto.Output_LOG, []byte(warning+"\n"))
	}
	env := data.Value{Kind: data.Map}
	for _, name := range slices.Sorted(maps.Keys(files.Variables)) {
		if ownEnv(c.data).Get(name) == nil {
			literal := strings.ReplaceAll(files.Variables[name], "${", "$${") // A value is never a reference.
			env.Fields = append(env.Fields, data.Field{Key: name, Value: &data.Value{Kind: data.Quoted, Text: literal}})
		}
	}
	return data.Merge(v, &data.Value{Kind: data.Map, Fields: []data.Field{{Key: "env", Value: &env}}}), nil
}

// lookUpForEnvFile returns a variable of the scheduler or else of the job's env, which is the order that Compose uses.
// It hides the scheduler's own settings and the withheld variables, because a job may be able to write the file.
func (c *call) lookUpForEnvFile(ctx context.Context, name string, withheld []string) (string, bool) {
	value, isSet := os.LookupEnv(name)
	if isSet && !strings.HasPrefix(name, "SIDEREAL_") && !slices.Contains(withheld, name) {
		return value, true
	}
	own := ownEnv(c.data).Get(name)
	if own == nil {
		return "", false
	}
	// If a reference has no value, rendering the job's data fails with the same error.
	value, _ = data.Expand(own.Text, func(ref data.Ref) (string, error) { return c.resolve(ctx, ref) })
	return value, true
}
