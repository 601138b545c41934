package app

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/sidereal-scheduler/sidereal/config"
)

// nodeName returns the first name that is set: the option, scheduler.node, or the host name. In a cluster the host name
// gets a suffix, because two nodes may share a host.
func (a *app) nodeName(cfg *config.Config) (string, error) {
	if name := cmp.Or(a.opts.Node, cfg.Scheduler.Node); name != "" {
		if err := config.CheckPartitionName(name); err != nil {
			return "", fmt.Errorf("the node's name is not valid, because each_node uses it as a partition: %w", err)
		}
		return name, nil
	}
	name, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf("cannot read the host name: %w; set scheduler.node", err)
	}
	if cfg.Store.Type == config.StorePostgres {
		name += "-" + a.guard.nodeSuffix()
	}
	return name, nil
}

// nodeSuffix returns text that is the same at each start with this state folder. It is a hash of a random id, which
// separates containers that have the same host name and path, and of the path, which separates copies of a folder.
func (g *stateGuard) nodeSuffix() string {
	stored, _ := os.ReadFile(g.dir.nodeID()) // The first start has no file.
	g.nodeID = cmp.Or(string(stored), rand.Text())
	g.writeNodeID()
	sum := sha256.Sum256([]byte(g.nodeID + string(g.dir)))
	return fmt.Sprintf("%x", sum[:3])
}

// writeNodeID writes the id's file if it is missing or empty. The engine can run without it, so errors are ignored.
func (g *stateGuard) writeNodeID() {
	if g.nodeID == "" {
		return
	}
	if info, err := os.Stat(g.dir.nodeID()); err != nil || info.Size() == 0 {
		_ = os.WriteFile(g.dir.nodeID(), []byte(g.nodeID), 0o600)
	}
}
