package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// dockerPlugin is the plugin that container and image are short for.
const dockerPlugin = "docker"

// imageKeys are the keys of the docker plugin's data that describe a new container.
var imageKeys = []string{"pull", "entrypoint", "volumes", "network", "memory", "cpus", "init"}

// targetKeys decide where a command of the docker plugin runs, and what it can reach.
var targetKeys = slices.Concat([]string{"container", "project", "image"}, imageKeys)

var dockerKeys = slices.Concat(execKeys, targetKeys)

// RunsCommand reports whether the job's plugin is exec or the built-in docker.
func (j *Job) RunsCommand() bool { return j.Plugin == execPlugin || j.inContainer }

// ownDataKeys returns the keys of a command's data that the plugin reads itself. Any other key becomes a variable.
func (j *Job) ownDataKeys() []string {
	if j.inContainer {
		return dockerKeys
	}
	return execKeys
}

// isBuiltInDocker is false for a drop-in plugin that is named docker, because it has its own data.
func (p *parser) isBuiltInDocker(plugin string) bool {
	return plugin == dockerPlugin && !p.hasDropIn(dockerPlugin)
}

// checkContainerJob checks the data of a job of the docker plugin. Call it when the job has its triggers.
func (p *parser) checkContainerJob(job *Job) {
	if !job.inContainer || p.cfg.incomplete[job] {
		return
	}
	job.eachData(func(v *data.Value, pos data.Position) {
		container, image := v.Get("container"), v.Get("image")
		switch {
		case container == nil && image == nil:
			p.report(pos, "this "+job.noun()+" has neither container nor image", "give it container to use a running container, or image to start a new one")
		case container != nil && image != nil:
			p.report(image.Pos, "this "+job.noun()+" has both container and image", "keep container to use a running container, or image to start a new one")
		case container != nil:
			p.checkRunningContainer(v, container.Pos)
		default:
			p.checkNewContainer(v)
		}
		p.checkUnsupportedDockerKeys(v)
	})
}

func (p *parser) checkRunningContainer(v *data.Value, pos data.Position) {
	if v.Get("command") == nil {
		p.report(pos, "container needs a command", "give it the command to run in the container")
	}
	for _, f := range v.Fields {
		if slices.Contains(imageKeys, f.Key) {
			p.report(f.Pos, f.Key+" cannot be applied to a container that is already running", "set it where the container is defined, or use image in place of container")
		}
	}
}

func (p *parser) checkNewContainer(v *data.Value) {
	if project := v.Get("project"); project != nil {
		p.report(project.Pos, "project applies only to container", "remove it; to reach the project's services, set network")
	}
	if volumes := v.Get("volumes"); volumes != nil {
		for _, volume := range volumes.Items {
			if strings.HasPrefix(volume.Text, ".") || strings.HasPrefix(volume.Text, "~") {
				p.report(volume.Pos, "the volume "+quote(volume.Text)+" has a relative path", "give an absolute path on the Docker host, or the name of a volume")
			} else if !strings.Contains(volume.Text, ":") {
				p.report(volume.Pos, "the volume "+quote(volume.Text)+" needs a source and a path in the container", "write VOLUME:/PATH or /HOST/PATH:/PATH")
			}
		}
	}
}

// checkUnsupportedDockerKeys reports a key that looks like a setting of the container. It would
// only become a variable, and so the container would lack a limit or a mount that the file seems to give it.
func (p *parser) checkUnsupportedDockerKeys(v *data.Value) {
	for _, f := range v.Fields {
		meant, isSetting := similarDockerKey(foldKey(f.Key))
		variable := dataVariable(f.Key)
		if !isSetting || slices.Contains(dockerKeys, f.Key) || mentionsVariable(v, variable) {
			continue
		}
		remedy := "remove it"
		if meant != "" {
			remedy = "write " + meant
		}
		p.report(f.Pos, fmt.Sprintf("the data key %s is not a setting of the docker plugin, and would only set the variable %s", quote(f.Key), variable),
			remedy+"; if it is data for the command, rename it or pass it in env")
	}
}

// dockerSpellings maps the folded settings of docker run and Compose to the plugin's key, or to "" if it has none.
var dockerSpellings = map[string]string{
	"mem": "memory", "memlimit": "memory", "memorylimit": "memory", "cpu": "cpus", "cpulimit": "cpus", "cpuquota": "cpus",
	"mount": "volumes", "mounts": "volumes", "binds": "volumes", "net": "network", "networkmode": "network",
	"pullpolicy": "pull", "service": "container", "environment": "env",
	"privileged": "", "readonly": "", "capadd": "", "capdrop": "", "securityopt": "", "devices": "", "gpus": "", "ports": "", "tmpfs": "",
	"volumesfrom": "", "extrahosts": "", "dns": "", "shmsize": "", "ulimits": "", "pidslimit": "", "cpushares": "", "cpuset": "",
	"memswaplimit": "", "memoryswap": "", "groupadd": "", "platform": "", "tty": "",
}

func similarDockerKey(key string) (meant string, ok bool) {
	for _, meant := range targetKeys {
		// The short keys are one letter away from too many ordinary words.
		if key == meant || len(meant) > len("image") && data.IsTypo(key, meant) {
			return meant, true
		}
	}
	meant, ok = dockerSpellings[key]
	return meant, ok
}

// checkDockerInjection reports references that would let a caller choose where a command runs.
func (p *parser) checkDockerInjection(v *data.Value) {
	for _, key := range targetKeys {
		reportReference(p.report, v.Get(key), isUntrusted, "would let a caller choose the "+key, "use a literal value")
	}
	// The command's words follow the entrypoint's, so either may have the shell that runs a later word.
	if entrypoint, command := v.Get("entrypoint"), v.Get("command"); entrypoint != nil && command != nil && len(entrypoint.Items) > 0 {
		p.checkCommandInjection(&data.Value{Kind: data.List, Items: slices.Concat(entrypoint.Items, command.Items)})
	}
}
