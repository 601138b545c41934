//go:build linux

package e2e

import (
	"strings"
	"testing"
)

func TestNodesFindThePrimary(t *testing.T) {
	t.Parallel()
	f := newTestCluster(t)
	f.db.Exec(t, `ALTER ROLE CURRENT_USER SET bytea_output = escape`)
	standby := f.server.Standby(t)
	// With synchronous replication, the failover loses no commits.
	f.server.Superuser("postgres").Exec(t, `ALTER SYSTEM SET synchronous_standby_names = '*'`)
	f.server.Restart(t)

	start := func(name string, addresses ...string) *node {
		db := f.db
		db.Address = strings.Join(addresses, ",")
		n := &node{name: name}
		f.nodes = append(f.nodes, n)
		f.write(n.file(), clusterHead+shortTimeoutStore+"jobs: [{name: tick, plugin: witness, every: 200ms}]\n")
		cmd := f.command(built("sidereal"), "run", "-f", n.file(), "--node", name)
		cmd.Env = append(cmd.Env, "STORE_URL="+db.URL()+"?keepalives=1&keepalives_idle=30&gssencmode=disable")
		n.engine = f.spawn(cmd).readLog()
		return n
	}
	both := start("both", standby.Address(), f.server.Address())
	waiting := start("waiting", standby.Address())
	both.await(succeeded("tick"))
	warning := waiting.await(event{Event: "scheduler.warning", Summary: "waiting for the database"})
	if !strings.Contains(warning.Error, "it is a standby") {
		t.Errorf("the node on the standby logged %s", warning)
	}

	f.server.Stop()
	standby.Promote(t)
	waiting.await(event{Event: "scheduler.started"})
	waiting.stop()
	f.awaitDistinct("the first node runs jobs on the new primary", 1, func(said witnessEntry) string {
		if said.Node == "both" {
			return said.Node
		}
		return ""
	})
	both.stop()
}
