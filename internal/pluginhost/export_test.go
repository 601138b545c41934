package pluginhost

// UseOnlyWork makes a Host use Work streams even for a plugin that serves BatchedWork, as earlier releases do.
func UseOnlyWork(o *Options) { o.onlyWork = true }
