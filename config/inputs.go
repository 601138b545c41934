package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/config/input"
)

const maxInputsSize = 1 << 20

// CheckInputs validates all the inputs of a run or an added trigger. The error is a [Problems] without positions.
func (j *Job) CheckInputs(inputs map[string]string) error {
	return cmp.Or(j.CheckGivenInputs(inputs), j.CheckRequiredInputs(inputs))
}

// CheckGivenInputs rejects inputs that the job does not declare, that are too large, or that do not match their
// schemas. It allows required inputs to be missing. The error is a [Problems] without positions.
func (j *Job) CheckGivenInputs(inputs map[string]string) error {
	var problems Problems
	size := 0
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		value := inputs[name]
		size += len(name) + len(value)
		switch {
		case !slices.Contains(j.Inputs, name):
			return Problems{j.unknownInput(name)}
		case size > maxInputsSize:
			return Problems{{Cause: "the inputs exceed the limit of 1 MiB in total", Remedy: "put the value in a file, and give the job its path"}}
		}
		problems = append(problems, j.checkInput(name, value)...)
	}
	if len(problems) > 0 {
		return problems
	}
	return j.checkPartitionInput(inputs)
}

// checkInput validates the value of a declared input.
func (j *Job) checkInput(name, value string) Problems {
	schema := j.InputSchemas.of(name)
	text := input.Text(value)
	switch {
	case !utf8.ValidString(text):
		return Problems{{Cause: "the input " + quote(name) + " is not UTF-8 text", Remedy: "encode it, for example as base64"}}
	case strings.ContainsRune(text, 0), input.IsJSON(value) && text[0] == '"':
		return Problems{{Cause: "the input " + quote(name) + " contains a NUL byte, which an environment variable cannot hold", Remedy: "encode it, for example as base64"}}
	case schema != nil:
		if problems := schema.Check(value); problems != nil {
			return problems
		}
	case input.IsJSON(value):
		return Problems{{
			Cause:  fmt.Sprintf("the input %s must be text, not %.60s", name, text),
			Remedy: "put it in quotes, or give it a type under the job's inputs",
		}}
	}
	if slices.Contains(j.pathInputs, name) {
		return problemsIn(data.CheckPathInput(name, value))
	}
	return nil
}

// CheckRequiredInputs rejects inputs that lack one that the job requires. The error is a [Problems] without positions.
func (j *Job) CheckRequiredInputs(inputs map[string]string) error {
	var problems Problems
	for _, name := range j.requiredInputs {
		if _, given := inputs[name]; !given {
			problems = append(problems, Problem{Cause: fmt.Sprintf("the job %s requires the input %s", quote(j.Key), name), Remedy: "give it a value"})
		}
	}
	return problems.Err()
}

// ConvertInputs returns stored inputs in the types that the job declares now, and validates them. They may have been
// accepted for another job, or for an earlier definition of this one. It does not modify its argument.
// The error is a [Problems] without positions.
func (j *Job) ConvertInputs(stored map[string]string) (input.Values, error) {
	converted := input.Values(stored)
	isCopy := false
	for name, value := range stored {
		next := input.Text(value)
		if schema := j.InputSchemas.of(name); schema != nil {
			next = schema.Convert(value)
		}
		if next == value {
			continue
		}
		if !isCopy {
			converted = maps.Clone(converted)
			isCopy = true
		}
		converted[name] = next
	}
	return converted, j.CheckInputs(converted)
}

// WithDefaultInputs returns the inputs with the default of each one that has no value. It does not modify its argument.
func (j *Job) WithDefaultInputs(inputs map[string]string) input.Values {
	if j.InputSchemas == nil || len(j.InputSchemas.defaults) == 0 {
		return inputs
	}
	complete := maps.Clone(j.InputSchemas.defaults)
	maps.Copy(complete, inputs)
	return complete
}

func (j *Job) unknownInput(name string) Problem {
	remedy := "add it to the job's inputs"
	if j.Listener != nil {
		remedy = "listeners have no inputs; use ${event:FIELD}"
	}
	return Problem{Cause: fmt.Sprintf("the %s %s has no input %s", j.noun(), quote(j.Key), quote(name)), Remedy: suggest(name, j.Inputs, remedy)}
}
