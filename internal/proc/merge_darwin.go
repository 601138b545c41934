package proc

import "slices"

// arrivals reads the pipes in a fixed order, standard output first, so that an error follows the output before it.
type arrivals struct{}

func watchArrivals([]*Pipe) *arrivals { return &arrivals{} }

func (*arrivals) oldestFirst(open []*Pipe) []*Pipe { return slices.Clone(open) }

func (*arrivals) close() {}
