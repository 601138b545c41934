package config

import (
	"runtime"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// checkMaxMemory reports a max_memory that nothing would enforce.
func (p *parser) checkMaxMemory(job *Job, k *jobKeys) {
	if job.MaxMemory == 0 || job.Plugin == "" {
		return
	}
	pos := k.options.origin("max_memory").field.Pos
	switch {
	case job.inContainer:
		job.eachData(func(v *data.Value, _ data.Position) {
			if v.Get("container") != nil {
				p.report(pos, "max_memory cannot be enforced in a container that is already running", "set the limit where the container is defined, or use image in place of container")
			} else if v.Get("memory") != nil {
				p.report(pos, "max_memory and the data key memory both limit the container", "keep one of the two")
			}
		})
	case job.Plugin != execPlugin:
		p.report(pos, "max_memory limits a command, and cannot be enforced for the plugin "+quote(job.Plugin), "remove it")
	case runtime.GOOS != "linux":
		p.refuse(job, pos, "max_memory can be enforced only on Linux", "remove it")
	}
}
