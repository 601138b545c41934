package main

import "slices"

// measureWithBaseline runs a scenario with the binary and with the --baseline program. It returns the binary's
// figures, with the baseline's as their peers. The order alternates between repeats, so that neither always runs first.
func (b *bench) measureWithBaseline(s scenario, repeat int) []figure {
	var figures, baseline []figure
	if repeat%2 == 0 {
		baseline = b.measureBaseline(s)
		figures = b.measure(s)
	} else {
		figures = b.measure(s)
		baseline = b.measureBaseline(s)
	}
	for i := range figures {
		f := &figures[i]
		f.peer = peer{}
		f.target = target{}
		if match := slices.IndexFunc(baseline, func(other figure) bool { return other.measure == f.measure }); match >= 0 {
			f.peer = peer{"baseline", baseline[match].value}
		}
	}
	return figures
}

func (b *bench) measureBaseline(s scenario) []figure {
	binary := b.binary
	b.binary = b.baseline
	defer func() { b.binary = binary }()
	return b.measure(s)
}
