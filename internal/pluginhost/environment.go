package pluginhost

import (
	"os"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// Withhold replaces the list of environment variables that no plugin inherits.
// If the list has changed, new runs go to new processes. Runs in progress continue.
func (h *Host) Withhold(names []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.Equal(names, h.withheld) {
		return
	}
	h.withheld = names
	for _, p := range h.inForce {
		h.setActive(p)
	}
}

func (h *Host) withheldNames() []string {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.withheld
}

// inheritedEnv is the environment without what is meant for the engine alone.
func inheritedEnv(withheld []string) []string {
	startup := proto.StartupVars()
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "SIDEREAL_") || slices.Contains(startup, name) || slices.Contains(withheld, name)
	})
}
