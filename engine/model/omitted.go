package model

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// SmallInputs is the size up to which inputs are never omitted, since that would save little.
const SmallInputs = 256

// OmittedInputs stands for inputs that were left in the store to save memory.
type OmittedInputs struct {
	// Run is the stored record that has them.
	Run event.RunID
	// If inherited is set, run is the run that this one follows, and only the inputs in names apply.
	Inherited bool
	Names     []string
	Size      int
}

// InheritedBy returns the omitted inputs of a following job's run, which gets those that its job declares.
func (o *OmittedInputs) InheritedBy(declared []string) *OmittedInputs {
	if o == nil || len(declared) == 0 {
		return nil
	}
	if o.Inherited {
		declared = slices.DeleteFunc(slices.Clone(declared), func(name string) bool { return !slices.Contains(o.Names, name) })
	}
	return &OmittedInputs{Run: o.Run, Inherited: true, Names: declared, Size: o.Size}
}
