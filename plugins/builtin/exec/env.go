package exec

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/sdk"
)

// variables returns what the job and the run add to the environment.
func (j *Job) variables(run *sdk.Run) ([]string, error) {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, fmt.Errorf("env: %q cannot name a variable; write NAME: value", name)
		}
		env = append(env, name+"="+j.Env[name])
	}
	data, err := dataVariables(j.Data)
	if err != nil {
		return nil, err
	}
	env = slices.Concat(env, data, []string{
		"SIDEREAL_JOB=" + run.Job,
		"SIDEREAL_TRIGGER=" + run.Trigger,
		"SIDEREAL_RUN=" + run.ID,
		"SIDEREAL_SCHEDULED_AT=" + timeText(run.ScheduledAt),
		"SIDEREAL_PREVIOUS_AT=" + timeText(run.PreviousAt),
		"SIDEREAL_ATTEMPT=" + strconv.Itoa(run.Attempt),
	})
	if i := slices.IndexFunc(env, hasNUL); i >= 0 {
		name, _, _ := strings.Cut(env[i], "=")
		return nil, fmt.Errorf("%s would hold a NUL byte, which no variable can carry; pass it as stdin", name)
	}
	return env, nil
}

func dataVariables(data sdk.Rest) ([]string, error) {
	var env []string
	keyOf := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		name, ok := variableName(key)
		if !ok {
			return nil, fmt.Errorf("the data key %q cannot name a variable; use ASCII letters, digits and _", key)
		}
		if other, taken := keyOf[name]; taken {
			return nil, fmt.Errorf("the data keys %q and %q would both be %s; rename one", other, key, name)
		}
		keyOf[name] = key
		env = append(env, name+"="+valueText(data[key]))
	}
	return env, nil
}

func variableName(key string) (string, bool) {
	name := []byte(key)
	for i, c := range name {
		switch {
		case 'a' <= c && c <= 'z':
			name[i] = c - 'a' + 'A'
		case c == '-' || c == '.' || c == ' ':
			name[i] = '_'
		case 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '_':
		default:
			return "", false
		}
	}
	return "SIDEREAL_DATA_" + string(name), key != ""
}

// valueText gives text as it is, null as nothing, and the rest as JSON.
func valueText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// timeText is RFC 3339 in UTC, with milliseconds if there are any.
func timeText(t time.Time) string {
	switch {
	case t.IsZero():
		return ""
	case t.Nanosecond() < int(time.Millisecond):
		return t.UTC().Format(time.RFC3339)
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z07:00")
}
