package config

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Adopt parses another node's Source for use on the node that runs c. The node-specific settings
// come from c: the base folder for relative paths, scheduler.node, and the store's settings.
func (c *Config) Adopt(src *Source, loader *Loader) (*Config, error) {
	local := *src
	local.Abs = c.Dir
	local.Folder = true
	adopted, err := loader.parse(&local, local.savedICS)
	if adopted == nil {
		return nil, err
	}
	adopted.Scheduler.Node = c.Scheduler.Node
	adopted.Store = c.Store
	refs, _ := data.Refs(c.Store.URL) // Parsing c has already validated the references.
	for _, ref := range refs {
		if !slices.Contains(adopted.Secrets, ref) {
			adopted.Secrets = append(adopted.Secrets, ref)
		}
	}
	return adopted, err
}
