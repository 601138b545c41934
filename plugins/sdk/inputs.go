package sdk

import (
	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Inputs maps the names of inputs to their values. Text is stored as it is, so a map[string]string can be used for it.
// For values of other types, use these methods:
//
//	err := trigger.Inputs.Set("customer", 42)
//	err := run.TypedInputs.Decode("customer", &id)
//
// Decode leaves the variable unchanged if the input has no value.
type Inputs = input.Values

// typedInputs returns the inputs that have a value.
func typedInputs(start *proto.Start) Inputs {
	inputs := make(Inputs, len(start.GetInputIsJson()))
	for name, isJSON := range start.GetInputIsJson() {
		text := start.GetInputs()[name]
		inputs[name] = string(text)
		if !isJSON {
			continue
		}
		if value, err := input.FromJSON(text); err == nil {
			inputs[name] = value
		}
	}
	return inputs
}
