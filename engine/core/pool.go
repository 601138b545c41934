package core

import (
	"slices"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// pool is a thread pool. The field size is the number of slots on each member of the cluster.
type pool struct {
	name string
	size int
	// runs are the runs that hold a slot, and usedSlots counts them by member.
	runs      []*run
	usedSlots map[model.Session]int
	// waiting holds the work that is due and will start as soon as it gets a slot on any node.
	waiting heap[*waiter]
	// labelQueues hold such work for the jobs that have run_on. Each set of labels has its own queue, so that a free slot
	// on another node does not cause a search through those waiters.
	labelQueues []*labelQueue
	// unplaceable holds the work that no node could run when it last had its turn. In another queue it would stay first,
	// so that the waiter behind it could not keep its reservations of limits.
	unplaceable heap[*waiter]
	// fullMessage is the cached result of poolTable.describeFull. fullMessageAt is when it was computed.
	fullMessage   string
	fullMessageAt time.Time
}

type labelQueue struct {
	labels config.Labels
	// node is set for the work of an each_node job.
	node    string
	waiting heap[*waiter]
}

// queueFor returns the queue in which the job's work waits for a slot.
func (p *pool) queueFor(j *job) *heap[*waiter] {
	node := j.requiredNode()
	if !j.active() || len(j.def.RunOn) == 0 && node == "" {
		return &p.waiting
	}
	for _, q := range p.labelQueues {
		if q.node == node && slices.Equal(q.labels, j.def.RunOn) {
			return &q.waiting
		}
	}
	q := &labelQueue{labels: j.def.RunOn, node: node}
	p.labelQueues = append(p.labelQueues, q)
	return &q.waiting
}

func (p *pool) dropEmptyQueues() {
	p.labelQueues = slices.DeleteFunc(p.labelQueues, func(q *labelQueue) bool { return q.waiting.len() == 0 })
}

// queues returns all the queues in which work waits for one of the pool's slots.
func (p *pool) queues() []*heap[*waiter] {
	queues := []*heap[*waiter]{&p.waiting, &p.unplaceable}
	for _, q := range p.labelQueues {
		queues = append(queues, &q.waiting)
	}
	return queues
}

// takeSlot gives a run one of the pool's slots on the run's node. The run keeps the slot even if a reload moves its job
// to another pool.
func (p *pool) takeSlot(r *run) {
	r.pool = p
	r.indexInPool = len(p.runs)
	p.runs = append(p.runs, r)
	p.usedSlots[r.record.Session]++
}

func (p *pool) freeSlot(r *run) {
	r.pool = nil
	p.runs[len(p.runs)-1].indexInPool = r.indexInPool
	p.runs = swapRemove(p.runs, r.indexInPool)
	p.usedSlots[r.record.Session]--
	if p.usedSlots[r.record.Session] == 0 {
		delete(p.usedSlots, r.record.Session)
	}
}

// holders returns the sorted keys of the jobs that have a slot. It returns at most `limit` keys.
func (p *pool) holders(limit int) (keys []string) {
	for _, r := range p.runs {
		keys = append(keys, r.record.Job)
	}
	return firstDistinct(keys, limit)
}

// firstDistinct sorts the keys, and returns the first n different ones.
func firstDistinct(keys []string, n int) []string {
	slices.Sort(keys)
	keys = slices.Compact(keys)
	return keys[:min(len(keys), n)]
}

// poolTable holds the pools and the cluster's members, which are its live engines. It chooses the member for each run.
type poolTable struct {
	*step
	// all is sorted by name, so that each step is deterministic.
	all     []*pool
	members []model.Member
}

func (t *poolTable) search(name string) (int, bool) {
	return slices.BinarySearchFunc(t.all, name, func(p *pool, name string) int { return strings.Compare(p.name, name) })
}

func (t *poolTable) getOrAdd(name string) *pool {
	i, found := t.search(name)
	if !found {
		t.all = slices.Insert(t.all, i, &pool{name: name, usedSlots: map[model.Session]int{}})
	}
	return t.all[i]
}

// resize sets the pools and their sizes from the active config. A pool that was removed is kept, with size 0, if it
// still has runs.
func (t *poolTable) resize() {
	for name := range t.Config.Pools {
		t.getOrAdd(name)
	}
	for _, p := range t.all {
		p.size = t.Config.Pools[p.name]
	}
	t.all = slices.DeleteFunc(t.all, func(p *pool) bool { return p.size == 0 && len(p.runs) == 0 })
}

// member returns the live engine with that session, or nil.
func (t *poolTable) member(session model.Session) *model.Member {
	if i := slices.IndexFunc(t.members, func(m model.Member) bool { return m.Session == session }); i >= 0 {
		return &t.members[i]
	}
	return nil
}

func (t *poolTable) hasLabels(m *model.Member, labels config.Labels) bool {
	return t.IgnoreRunOn || m.Labels.Include(labels)
}

func (t *poolTable) anyHasLabels(labels config.Labels) bool {
	return slices.ContainsFunc(t.members, func(m model.Member) bool { return t.hasLabels(&m, labels) })
}

// hasFreeSlot reports whether any ready member with those labels has a free slot in the pool. If node is set, the
// member must have that name.
func (t *poolTable) hasFreeSlot(p *pool, labels config.Labels, node string) bool {
	return slices.ContainsFunc(t.members, func(m model.Member) bool {
		return m.Ready && p.usedSlots[m.Session] < p.size && t.hasLabels(&m, labels) && (node == "" || m.Node == node)
	})
}

// countWaiting returns how many waiters need a slot of the pool. It leaves out those whose labels no node has.
func (t *poolTable) countWaiting(p *pool, count func(*heap[*waiter]) int) int {
	n := count(&p.waiting) + count(&p.unplaceable)
	for _, q := range p.labelQueues {
		if t.anyHasLabels(q.labels) {
			n += count(&q.waiting)
		}
	}
	return n
}

// nextQueue returns the queue of those pools whose first waiter should get a slot next. It returns nil if no queue has
// both a waiter and a free slot.
func (t *poolTable) nextQueue(pools []*pool) (next *heap[*waiter]) {
	isAhead := func(queue *heap[*waiter]) bool {
		return queue.len() > 0 && (next == nil || queue.entries[0].rank.before(next.entries[0].rank))
	}
	for _, p := range pools {
		for _, queue := range [...]*heap[*waiter]{&p.waiting, &p.unplaceable} {
			if isAhead(queue) && t.hasFreeSlot(p, nil, "") {
				next = queue
			}
		}
		for _, q := range p.labelQueues {
			if isAhead(&q.waiting) && t.hasFreeSlot(p, q.labels, q.node) {
				next = &q.waiting
			}
		}
	}
	return next
}

// place chooses the member to run the job on, using leastBusy. It returns nil if no suitable member has a free slot.
func (t *poolTable) place(j *job, vetoes []*config.Job) *model.Member {
	m := t.leastBusy(j, vetoes)
	if m == nil || j.pool.usedSlots[m.Session] >= j.pool.size {
		return nil
	}
	return m
}

// leastBusy returns the member that uses the fewest slots of the job's pool, or nil if no member qualifies. A member
// qualifies if it is ready and can run both the job and its veto listeners. In a tie, the local member is preferred,
// because a local run starts sooner.
func (t *poolTable) leastBusy(j *job, vetoes []*config.Job) (best *model.Member) {
	// If no member can run both the job and its veto listeners, choose by the job alone. The veto check then fails and
	// is reported, which is better than a run that waits forever.
	if len(vetoes) > 0 && !slices.ContainsFunc(t.members, func(m model.Member) bool { return t.canRun(&m, j, vetoes) }) {
		vetoes = nil
	}
	fewest := 0
	for i := range t.members {
		m := &t.members[i]
		if !m.Ready || !t.canRun(m, j, vetoes) {
			continue
		}
		used := j.pool.usedSlots[m.Session]
		if best == nil || used < fewest || used == fewest && m.Session == t.Session {
			best = m
			fewest = used
		}
	}
	return best
}

func (t *poolTable) canRun(m *model.Member, j *job, vetoes []*config.Job) bool {
	if m.OldRelease && (len(j.health().TriggerHealth) > 0 || len(j.def.Watches) > 0 || j.def.ReadsResults || j.partition != nil) {
		return false
	}
	if node := j.requiredNode(); node != "" && m.Node != node {
		return false
	}
	lacksPlugin := func(def *config.Job) bool { return m.Plugins != nil && !slices.Contains(m.Plugins, def.Plugin) }
	return t.hasLabels(m, j.def.RunOn) && !lacksPlugin(j.def) && !slices.ContainsFunc(vetoes, lacksPlugin)
}

// describeNoNode explains that no node can run a job that has run_on. It returns "" if a node can, even if that node
// has no free slot.
func (t *poolTable) describeNoNode(j *job) string {
	labels := j.def.RunOn
	switch {
	case len(labels) == 0 && j.requiredNode() == "" || t.leastBusy(j, nil) != nil:
		return ""
	case j.requiredNode() != "":
		return "the node " + j.requiredNode() + " was not ready, or did not have the plugin " + j.def.Plugin
	case t.anyHasLabels(labels):
		return "no node with " + labels.String() + " was ready and had the plugin " + j.def.Plugin
	}
	return "no live node was started with --label " + labels.String()
}

// describeFull explains why a pool has no free slot. The text goes in the record of a scheduled time that was missed
// for that reason.
func (t *poolTable) describeFull(p *pool) string {
	const maxNamed = 10
	if p.fullMessageAt.Equal(t.Now) {
		return p.fullMessage
	}
	p.fullMessageAt = t.Now
	p.fullMessage = "no node has the plugin and a free slot in the pool " + p.name
	if keys := p.holders(maxNamed); len(keys) > 0 {
		p.fullMessage = "the pool " + p.name + " was held by " + strings.Join(keys, ", ")
	}
	return p.fullMessage
}
