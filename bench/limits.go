package main

// The limit scenarios compare a burst under a named limit with the same burst without one. Both bursts have 10 runs in
// progress at once, and the limit's rate is never reached.

// burstWithWideLimit measures a limit that never blocks a run, because the pool is smaller.
func burstWithWideLimit(b *bench) ([]figure, error) {
	return b.compareLimit(oneNode(), "{max: 100, rate: 1000000/s}")
}

// burstWithFullLimit measures a limit for which every run must wait, because the pool is larger.
func burstWithFullLimit(b *bench) ([]figure, error) {
	return b.compareLimit(topology{nodes: 1, pool: 20}, "{max: 10, rate: 1000000/s}")
}

// compareLimit runs a burst in which all jobs share a limit with the given YAML definition.
func (b *bench) compareLimit(shape topology, definition string) ([]figure, error) {
	burst := burstOf(b.scaled(largeBurst))
	plain, err := b.runPlan(oneNode(), burst)
	if err != nil {
		return nil, err
	}
	s, err := b.newTestbed(shape)
	if err != nil {
		return nil, err
	}
	defer s.close()
	s.settings += "limits: {shared: " + definition + "}\ndefaults: {limits: [shared]}\n"
	limited, err := s.runPlan(burst)
	if err != nil {
		return nil, err
	}
	cost := limited.cost()
	cost.peer = peer{"no limit", plain.cost().value}
	return []figure{rateFigure(limited.rate(limited.due), peer{"no limit", plain.rate(plain.due)}, 0.9), cost}, nil
}
