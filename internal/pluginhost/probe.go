package pluginhost

import "context"

// Probe returns nil if the plugin has a live process or can start one. A failure is not reported as a crash.
func (p *Plugin) Probe(ctx context.Context) error {
	p.mu.Lock()
	live := p.current != nil && isClosed(p.current.ready)
	p.mu.Unlock()
	if live {
		return nil
	}
	trial := p.clone(p.Withheld)
	defer trial.retire()
	return trial.describe(ctx)
}
