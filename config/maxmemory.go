package config

import "runtime"

// checkMaxMemory reports a max_memory that nothing would enforce.
func (p *parser) checkMaxMemory(job *Job, k *jobKeys) {
	if job.MaxMemory == 0 || job.Plugin == "" {
		return
	}
	pos := k.options.origin("max_memory").field.Pos
	switch {
	case job.Plugin == "docker" && !p.hasDropIn(job.Plugin): // The limit becomes the container's.
	case job.Plugin != execPlugin:
		p.report(pos, "max_memory limits a command, and cannot be enforced for the plugin "+quote(job.Plugin), "remove it")
	case runtime.GOOS != "linux":
		p.refuse(job, pos, "max_memory can be enforced only on Linux", "remove it")
	}
}
