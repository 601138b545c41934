package config

import (
	"strconv"
	"strings"
)

func pathListField(field func(*Job) *[]string) optionField {
	return newField(listSetting{}, field, formatPaths)
}

// formatPaths keeps the order, because a later file overrides an earlier one.
func formatPaths(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	words := make([]string, len(paths))
	for i, path := range paths {
		words[i] = path
		if strings.ContainsAny(path, `,[]"`) {
			words[i] = strconv.Quote(path)
		}
	}
	return "[" + strings.Join(words, ", ") + "]"
}

// checkEnvFiles keeps env_file only on a job that runs a command. In defaults, it applies only to those.
func (p *parser) checkEnvFiles(job *Job, k *jobKeys) {
	if job.RunsCommand() {
		return
	}
	if own := k.options.origin("env_file"); own.isSet() && len(job.EnvFiles) > 0 && job.Plugin != "" {
		p.report(own.field.Pos, "env_file applies only to a command, but this "+job.noun()+"'s plugin is "+quote(job.Plugin),
			"remove it, and pass values under data")
	}
	job.EnvFiles = nil
}
