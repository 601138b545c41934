package config

import (
	"os"
	"path/filepath"
)

// dropInPath returns where the executable of the drop-in with that name belongs.
func (c *Config) dropInPath(plugin string) string {
	return filepath.Join(c.PluginDir, "sidereal-plugin-"+plugin)
}

// hasDropIn reports whether the plugin folder has a file for the plugin. Such a file replaces any
// built-in except exec, http and mail, so the checks of that built-in's data do not apply.
func (p *parser) hasDropIn(plugin string) bool {
	found, known := p.dropIns[plugin]
	if !known {
		_, err := os.Lstat(p.cfg.dropInPath(plugin))
		found = err == nil
		if p.dropIns == nil {
			p.dropIns = map[string]bool{}
		}
		p.dropIns[plugin] = found
	}
	if p.part != nil {
		p.part.dropIns[plugin] = found
	}
	return found
}
