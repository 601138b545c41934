package worker

import (
	"context"
	"os"
	"os/user"
	"strconv"
	"strings"
	"sync"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// dataWithWithheld returns the call's data, with each withheld variable that its
// command refers to added to env.
func (c *call) dataWithWithheld(ctx context.Context, withheld []string) *data.Value {
	// An added job comes from a caller of the API, who must not be able to read withheld variables.
	if c.Added != nil && !c.veto {
		return c.data
	}
	env := data.Value{Kind: data.Map}
	for _, name := range withheld {
		if _, set := os.LookupEnv(name); set && c.definition.CommandRefersTo(c.data, name) {
			ref := data.Ref{Kind: data.RefEnv, Name: name}
			env.Fields = append(env.Fields, data.Field{Key: name, Value: &data.Value{Kind: data.Quoted, Text: ref.String()}})
		}
	}
	// A command with another user inherits no variable, whether or not it is withheld.
	if len(env.Fields) == 0 || c.hasAnotherUser(ctx) {
		return c.data
	}
	env.Fields = data.Merge(&env, ownEnv(c.data)).Fields
	return data.Merge(c.data, &data.Value{Kind: data.Map, Fields: []data.Field{{Key: "env", Value: &env}}})
}

// ownEnv returns the job's env map, or nil.
func ownEnv(v *data.Value) *data.Value {
	if env := v.Get("env"); env != nil && env.Kind == data.Map {
		return env
	}
	return nil
}

func (c *call) hasAnotherUser(ctx context.Context) bool {
	value := c.data.Get("user")
	if value == nil || value.Kind == data.Null {
		return false
	}
	// Rendering the data reports a reference that cannot be resolved.
	text, _ := data.Expand(value.Text, func(ref data.Ref) (string, error) { return c.resolve(ctx, ref) })
	name, _, _ := strings.Cut(text, ":")
	return name != "" && name != strconv.Itoa(os.Geteuid()) && name != ownUsername()
}

var ownUsername = sync.OnceValue(func() string {
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.Username
})
