package client

import "github.com/sidereal-scheduler/sidereal/config/input"

// Inputs maps the names of a run's inputs to their values. Text is stored as it is, so a map[string]string can be used
// for it. For values of other types, use these methods:
//
//	err := request.Inputs.Set("customer", 42)
//	err := run.Inputs.Decode("customer", &id)
//	text := run.Inputs.Text("customer")
type Inputs = input.Values

// InputDeclarations lists a job's inputs. Each item is the name of a text input, or a result of [DeclareInput].
type InputDeclarations = input.Declarations

// DeclareInput declares an input with a JSON Schema, such as {"type": "integer", "required": true}.
func DeclareInput(name, schema string) string { return input.Declare(name, schema) }
