package docker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// The labels that Compose sets on a container.
const (
	projectLabel = "com.docker.compose.project"
	serviceLabel = "com.docker.compose.service"
	// oneOffLabel is "True" for docker compose run. Unlike the other two, it is never inherited from an image.
	oneOffLabel = "com.docker.compose.oneoff"
)

// shortIDLength is the length of the ids that docker ps prints. A shorter prefix, such as db, is more likely a name.
const shortIDLength = 12

// findTarget returns the id of the running container that the job names.
func (a *attempt) findTarget(ctx context.Context) (string, error) {
	list, err := a.docker.ContainerList(ctx, client.ContainerListOptions{All: true})
	if err != nil {
		return "", fmt.Errorf("cannot list the containers: %w", err)
	}
	name := *a.job.Container
	project := cmp.Or(a.job.Project, ownProject(list.Items))
	replicas := filter(list.Items, func(c container.Summary) bool {
		return c.Labels[serviceLabel] == name && strings.EqualFold(c.Labels[oneOffLabel], "false") &&
			(project == "" || c.Labels[projectLabel] == project)
	})
	if len(replicas) > 0 {
		return chooseReplica(name, replicas)
	}
	named := filter(list.Items, func(c container.Summary) bool {
		isMatch := slices.Contains(c.Names, "/"+name) || len(name) >= shortIDLength && strings.HasPrefix(c.ID, name)
		return isMatch && (a.job.Project == "" || c.Labels[projectLabel] == project)
	})
	switch {
	case len(named) == 0 && project != "":
		return "", fmt.Errorf("the Compose project %q has no service %q, and no container has that name; start it, or correct container", project, name)
	case len(named) == 0:
		return "", fmt.Errorf("there is no Compose service or container named %q; start it, or correct container", name)
	case named[0].State != container.StateRunning:
		return "", fmt.Errorf("the container %q is not running (it is %s)", name, named[0].State)
	}
	return named[0].ID, nil
}

// chooseReplica returns the first running replica by name, so that successive runs use the same one.
func chooseReplica(service string, replicas []container.Summary) (string, error) {
	slices.SortFunc(replicas, func(a, b container.Summary) int { return cmp.Compare(nameOf(a), nameOf(b)) })
	project := replicas[0].Labels[projectLabel]
	// Stopped containers count too. Otherwise the job would move to another project whenever its own is down.
	if slices.ContainsFunc(replicas, func(c container.Summary) bool { return c.Labels[projectLabel] != project }) {
		var matches []string
		for _, c := range replicas {
			matches = append(matches, fmt.Sprintf("%s (project %s)", nameOf(c), c.Labels[projectLabel]))
		}
		return "", fmt.Errorf("several Compose projects have a service %q: %s; set project under data, or give the container's name",
			service, strings.Join(matches, ", "))
	}
	for _, c := range replicas {
		if c.State == container.StateRunning {
			return c.ID, nil
		}
	}
	return "", fmt.Errorf("the service %q is not running (its container %s is %s)", service, nameOf(replicas[0]), replicas[0].State)
}

// nameOf skips the names of the form /other/alias, which links add.
func nameOf(c container.Summary) string {
	for _, name := range c.Names {
		if strings.LastIndex(name, "/") == 0 {
			return name[1:]
		}
	}
	return c.ID
}

func filter(containers []container.Summary, keep func(container.Summary) bool) []container.Summary {
	return slices.DeleteFunc(slices.Clone(containers), func(c container.Summary) bool { return !keep(c) })
}

// ownProject returns the Compose project of the container that this process runs in, or "".
func ownProject(containers []container.Summary) string {
	mounts, _ := os.ReadFile("/proc/self/mountinfo") // Without it, this is not a container.
	// Docker mounts these files from a folder that is named after the container. The host name can be anything.
	ownFile := regexp.MustCompile(`/([0-9a-f]{64})/\S+ /etc/(?:hostname|hosts|resolv\.conf) `)
	match := ownFile.FindSubmatch(mounts)
	for _, c := range containers {
		if match != nil && c.ID == string(match[1]) && c.Labels[oneOffLabel] != "" {
			return c.Labels[projectLabel]
		}
	}
	return ""
}
