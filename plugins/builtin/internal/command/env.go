package command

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

// MaxVariable is Linux's limit. It applies on every system, so that a job that works on one system works on all.
const MaxVariable = 128 << 10

// Variables returns what a job's env, its extra data and the run add to the environment.
func Variables(run *sdk.Run, jobEnv map[string]string, extra sdk.Rest) ([]string, error) {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(jobEnv)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, fmt.Errorf("env: %q cannot name a variable; write NAME: value", name)
		}
		env = append(env, name+"="+jobEnv[name])
	}
	texts := make(map[string]string, len(extra))
	for key, value := range extra {
		texts[key] = valueText(value)
	}
	data, err := keyedVariables("SIDEREAL_DATA_", "data key", texts)
	if err != nil {
		return nil, err
	}
	inputs, err := keyedVariables("SIDEREAL_INPUT_", "input", run.Inputs)
	if err != nil {
		return nil, err
	}
	env = slices.Concat(env, data, inputs, []string{
		"SIDEREAL_JOB=" + run.Job,
		"SIDEREAL_PARTITION=" + run.Partition,
		"SIDEREAL_TRIGGER=" + run.Trigger,
		"SIDEREAL_RUN=" + run.ID,
		"SIDEREAL_SCHEDULED_AT=" + timeText(run.ScheduledAt),
		"SIDEREAL_PREVIOUS_AT=" + timeText(run.PreviousAt),
		"SIDEREAL_LAST_SUCCESS_AT=" + timeText(run.LastSuccessAt),
		"SIDEREAL_ATTEMPT=" + strconv.Itoa(run.Attempt),
		"SIDEREAL_RECOVERING=" + strconv.FormatBool(run.Recovering),
		"SIDEREAL_WATCH_FILE=" + run.WatchFile,
		"SIDEREAL_EVENT=" + string(run.Event),
	})
	if run.TraceParent != "" {
		env = append(env, "TRACEPARENT="+run.TraceParent)
	}
	return env, checkVariables(env)
}

func checkVariables(env []string) error {
	for _, variable := range env {
		name, _, _ := strings.Cut(variable, "=")
		switch {
		case hasNUL(variable):
			return fmt.Errorf("%s would contain a NUL byte, which is not allowed in a variable; pass it as stdin", name)
		case len(variable) >= MaxVariable:
			return fmt.Errorf("%s is too long: a variable holds less than 128 KiB; pass it as stdin, or pass a file's path", name)
		}
	}
	return nil
}

// keyedVariables returns a variable for each value. Its name is the prefix followed by the key in upper case.
func keyedVariables(prefix, noun string, values map[string]string) ([]string, error) {
	var env []string
	keyOf := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name, ok := variableName(key)
		if !ok {
			return nil, fmt.Errorf("the %s %q cannot name a variable; use ASCII letters, digits and _", noun, key)
		}
		if other, taken := keyOf[name]; taken {
			return nil, fmt.Errorf("the %ss %q and %q would both be %s; rename one", noun, other, key, prefix+name)
		}
		keyOf[name] = key
		env = append(env, prefix+name+"="+values[key])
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
	return string(name), key != ""
}

// valueText returns a string unquoted, null as "", and any other value as JSON.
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
