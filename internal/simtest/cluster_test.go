package simtest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
	"github.com/sidereal-scheduler/sidereal/internal/store/memcluster"
)

// The cluster's timeouts are shorter than the defaults, so that more happens in a scenario.
const (
	leaderLease = 3 * time.Second
	nodeTimeout = 9 * time.Second

	machines = 3
	// suspendingMachine is suspended where the others are paused. Its wall clock is
	// never stepped, because then neither clock would show that time had passed.
	suspendingMachine        = 1
	faultsPerClusterScenario = 20
	// catchUpTime is long enough for the cluster to finish all that is due after the last fault.
	catchUpTime = 3 * nodeTimeout
)

// runCluster runs one seed's scenario for a cluster. The error says which check failed.
func runCluster(seed uint64) (clusterCounts, error) {
	s := newClusterScenario(seed)
	defer s.close()
	s.run()
	if s.failure != nil {
		return s.counts, fmt.Errorf("seed %d: %w", seed, s.failure)
	}
	return s.counts, nil
}

// clusterScenario is a cluster whose store has the simulation's clock.
type clusterScenario struct {
	simulation
	store *memcluster.Store
	// nodes has each machine's latest process, which may have ended.
	nodes [machines]*clusterNode
	// deliversHints is false if the nodes must rely on polling.
	deliversHints bool
	// faultsEnded makes runs short and successful, and disarms pending faults.
	faultsEnded bool
	// faultsOverAt is when the effects of the last armed fault have ended.
	faultsOverAt time.Duration
	// edition is the version of the config file that a node gets when it starts.
	edition int
	// stableNames is true if a node that restarts on its machine keeps its name.
	stableNames bool
	// alwaysOverlap is true if the leader decides ahead during its commits.
	alwaysOverlap bool
	paging        core.PagingLimits
	triggers      *triggerClient
	observations
	failovers
	slowness
}

func newClusterScenario(seed uint64) *clusterScenario {
	s := &clusterScenario{
		simulation:    simulation{random: rand.New(rand.NewPCG(seed, 1)), start: time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)},
		deliversHints: seed%2 == 0,
		observations:  newObservations(),
		failovers:     failovers{mayBeLost: map[int]bool{}, sessions: map[model.Session]bool{}},
	}
	s.stableNames = seed%4 < 2
	s.alwaysOverlap = seed%8 < 4
	s.paging = s.randomPaging()
	s.triggers = newTriggerClient(&s.simulation, clusterAddedSpecs(), 2+s.random.IntN(6))
	s.store = memcluster.New(func() time.Time { return s.now().Add(-s.callAge) })
	return s
}

func (s *clusterScenario) run() {
	for machine := range machines {
		s.startNode(machine)
	}
	if s.oneIn(4) {
		s.runSlowPhase()
	}
	for range faultsPerClusterScenario {
		s.runFor(s.upTo(8 * time.Second))
		s.injectFault()
		s.sendCommand(s.nodes[s.random.IntN(machines)])
		if s.oneIn(2) {
			s.triggers.send(s.nodes[s.random.IntN(machines)].engine, customersJob)
		}
	}
	s.runFor(maxLag + 2*nodeTimeout) // The last fault may be a failover, followed by a restart.
	s.faultsEnded = true
	s.nodes[0].engine.Post(model.Command{Verb: model.DoResume, Job: "*"})
	s.checkLiveness()
	if s.failure == nil {
		s.checkHistory()
	}
}

// randomNode returns the leader about half of the time.
func (s *clusterScenario) randomNode() *clusterNode {
	if i := slices.IndexFunc(s.nodes[:], (*clusterNode).leading); i >= 0 && s.oneIn(3) {
		return s.nodes[i]
	}
	return s.nodes[s.random.IntN(machines)]
}

func (s *clusterScenario) injectFault() {
	n := s.randomNode()
	duration := s.upTo(2 * nodeTimeout)
	roll := s.random.IntN(16)
	s.trace("fault %d on %s for %s", roll, n.name, duration)
	switch roll {
	case 0, 1:
		n.armFault(func() { n.crash(duration) })
	case 2, 3, 4:
		n.armFault(func() { n.pause(duration) })
	case 5:
		n.armFault(func() { n.disconnectedUntil = s.elapsed + duration })
	case 6, 7:
		n.flakyUntil = s.elapsed + duration
	case 8:
		for _, n := range s.nodes {
			n.disconnectedUntil = s.elapsed + duration
		}
	case 9: // A rolling update.
		s.edition = s.random.IntN(editions)
		for i := range machines {
			s.after(time.Duration(i)*duration/machines, func() { s.nodes[i].stop() })
		}
	case 10:
		if n.machine != suspendingMachine {
			n.setSkew(s.randomSkew())
			s.impreciseTimes[n.name] = true
		}
	case 11:
		s.edition = s.random.IntN(editions)
		n.engine.PublishConfig(fileOf(s.edition), []store.PublishMode{store.OnChange, store.Forced}[s.random.IntN(2)])
	case 12:
		n.stop()
	case 13:
		s.failOver(duration >> s.random.IntN(8))
	case 14:
		s.slowDownCommits(duration)
	case 15:
		s.slowLinkUntil[n.machine] = s.elapsed + duration
	}
}

func (s *clusterScenario) randomSkew() time.Duration {
	return time.Duration(s.random.IntN(3)-1) * 5 * time.Minute
}

// sendCommand does what an operator or an application might.
func (s *clusterScenario) sendCommand(n *clusterNode) {
	request := model.Command{Verb: model.DoTrigger, Job: requestedJob, Inputs: map[string]string{"n": strconv.Itoa(len(s.requests)), tenantInput: s.randomTenant()}}
	switch roll := s.random.IntN(8); {
	case roll < 3:
		s.requests = append(s.requests, n.engine.Post(request))
	case roll < 5:
		request.At = s.now() // sidereal.schedule sets this too.
		body, _ := json.Marshal(request)
		s.store.Submit(body)
		s.requests = append(s.requests, nil)
	default:
		n.engine.Post(model.Command{Verb: []model.Verb{model.DoCancel, model.DoPause, model.DoResume}[roll-5], Job: "skips"})
	}
}

// editions is the number of versions of the config file. The last machine cannot parse the last one.
const editions = 4

// requestedJob runs only for requests, each with a different input.
const requestedJob = "requested"

func fileOf(edition int) store.ConfigFile {
	return store.ConfigFile{Digest: strconv.Itoa(edition), Source: []byte{byte(edition)}}
}

// periods has the seconds between the scheduled times of each job or partition that is in every edition.
func periods() map[string]int64 {
	return map[string]int64{
		"waits": 3, "recovers": 5, "skips": 6, "replaces": 10, "overlaps": 6, "guarded": 10, "fetches": 12, "locks": 6, "calls": 5,
		"tenants::a": 12, "tenants::b": 12,
	}
}

// clusterConfigs has each edition. Scenarios share them, since a config is immutable.
var clusterConfigs = sync.OnceValue(func() (configs [editions]*config.Config) {
	for edition := range configs {
		text := fmt.Sprintf(`scheduler: {timezone: UTC, misfire_threshold: 5s, shutdown_timeout: 8s}
thread_pools: {default: {size: %d}, burst: {size: 4}}
limits: {lock: 1, api: {rate: 1/1s}}
listeners:
  - {name: alert, events: [run.interrupted], command: work, retry: {attempts: 2, delay: 1s}}
  - {name: guard, veto: true, match: {job: guarded}, command: work}
jobs:
  - {name: waits, cron: "*/3 * * * * ?", command: work%d}
  - {name: recovers, cron: "*/5 * * * * ?", command: work, recover: true, misfire: fire-all}
  - {name: skips, cron: "*/6 * * * * ?", command: work, overlap: skip, retry: {attempts: 2, delay: 1s}}
  - {name: replaces, cron: "*/10 * * * * ?", command: work, overlap: replace, misfire: skip, run_on: {role: web}}
  - {name: overlaps, cron: "*/6 * * * * ?", command: work, overlap: allow, recover: true}
  - {name: polls, every: 4s, from: finish, command: work, recover: true}
  - {name: guarded, cron: "*/10 * * * * ?", command: work, limits: [lock, api]}
  - {name: locks, cron: "*/6 * * * * ?", command: work, overlap: allow, limits: [lock]}
  - {name: calls, cron: "*/5 * * * * ?", command: work, overlap: allow, limits: [api]}
  - {name: fetches, cron: "*/12 * * * * ?", plugin: http, data: {url: "http://localhost"}}
  - {name: burst, inputs: [n], pool: burst, overlap: allow, plugin: http, data: {url: "http://localhost"}}
  - {name: requested, inputs: [n, tenant], partition_by: tenant, command: work}
  - {name: tenants, cron: "*/12 * * * * ?", for_each: {tenant: [%s]}, command: work, retry: {attempts: 2, delay: 1s}}
  - {name: report, after: {all: [tenants, fetches]}, pool: burst, command: work}
  - {name: invoice, after: {all: [tenants, fetches]}, for_each: {tenant: [a]}, pool: burst, command: work}
  - {name: nodes, cron: "*/10 * * * * ?", each_node: true, run_on: {role: web}, command: work, recover: true}
  - {name: customers, inputs: [tenant, version], partition_by: tenant, pool: burst, command: work, retry: {attempts: 2, delay: 1s}}
`, 1+edition, edition, []string{"a, b", "c, b, a"}[edition/2])
		if edition%2 == 1 {
			text += `  - {name: extra, cron: "*/4 * * * * ?", command: work}`
		}
		configs[edition] = mustParse(text)
	}
	return configs
})
