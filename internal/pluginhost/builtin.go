package pluginhost

import "slices"

// IsReserved reports whether name is a built-in that no drop-in may replace. The list never grows: a drop-in
// wins over every other built-in, so that a new built-in does not take over the jobs of a user's own plugin.
func IsReserved(name string) bool { return name == "exec" || name == "http" || name == "mail" }

// UsesBuiltin reports whether the jobs of the named plugin run on a built-in, and not on a drop-in.
func (h *Host) UsesBuiltin(dir, name string) bool {
	if p := h.activeVersion(name); p != nil {
		return p.IsBuiltin()
	}
	return h.loadsBuiltin(dir, name)
}

// loadsBuiltin reports whether the plugin's first version would be a built-in. A drop-in
// wins even if it is broken, because its jobs were not written for the built-in.
func (h *Host) loadsBuiltin(dir, name string) bool {
	return slices.Contains(h.opts.Builtins, name) && (IsReserved(name) || !slices.Contains(dropInNames(dir), name))
}

// IsBuiltin reports whether this program serves the plugin.
func (p *Plugin) IsBuiltin() bool { return p.program.copy == nil }

func (l *load) isBuiltin() bool { return l.file.Path == "" }
