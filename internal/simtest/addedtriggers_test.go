package simtest

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// versionInput is an input of added triggers. Each edit gives it a new value, so a run shows which edit it came from.
const versionInput = "version"

// triggerClient creates, changes and removes added triggers, as an application does. It checks the engine against
// the replies that it has received.
type triggerClient struct {
	sim *simulation
	// specs are the schedules to choose from. Each job has up to `names` triggers.
	specs []config.TriggerSpec
	names int
	// inOrder is true if commands are applied in the order in which they were sent, or not at all.
	inOrder bool

	// edits has the edits of each trigger that were not refused, in order. A job is under its original key.
	edits   map[model.TriggerName][]*triggerEdit
	pending []pendingEdits
	// removed has the versions whose removal has been acknowledged.
	removed  map[string]bool
	versions int
}

type triggerEdit struct {
	name model.TriggerName
	// spec is nil for a removal.
	spec *config.TriggerSpec
	// follows are the edits of the trigger that are known to be applied before this one, if at all.
	follows      []*triggerEdit
	acknowledged bool
}

// pendingEdits are the edits of one command, which has no reply yet.
type pendingEdits struct {
	edits   []*triggerEdit
	replies <-chan []model.Reply
}

func newTriggerClient(sim *simulation, specs []config.TriggerSpec, names int) *triggerClient {
	return &triggerClient{sim: sim, specs: specs, names: names, edits: map[model.TriggerName][]*triggerEdit{}, removed: map[string]bool{}}
}

func (c *triggerClient) randomName() string { return addedName(c.sim.random.IntN(c.names)) }

func addedName(number int) string { return fmt.Sprint("added", number) }

// send sends one edit or a batch, for the job with that key.
func (c *triggerClient) send(to *engine.Engine, job string) {
	c.readReplies()
	count := 1
	isBatch := c.sim.oneIn(2)
	if isBatch {
		count += c.sim.random.IntN(c.names)
	}
	var pending pendingEdits
	var commands []model.Command
	for _, number := range c.sim.random.Perm(c.names)[:count] {
		edit := c.newEdit(model.TriggerName{Job: originalKey(job), Name: addedName(number)})
		command := model.Command{Verb: model.DoAddTrigger, Job: job, NewTrigger: edit.spec}
		if edit.spec == nil {
			command = model.Command{Verb: model.DoRemoveTrigger, Job: job, Trigger: edit.name.Name}
		}
		c.sim.trace("edit of %s:%s: %+v", job, edit.name.Name, edit.spec)
		pending.edits = append(pending.edits, edit)
		commands = append(commands, command)
	}
	if isBatch {
		commands = []model.Command{{Verb: model.DoEditTriggers, Edits: commands}}
	}
	pending.replies = to.Post(commands...)
	c.pending = append(c.pending, pending)
}

func (c *triggerClient) newEdit(name model.TriggerName) *triggerEdit {
	edit := &triggerEdit{name: name}
	earlier := c.edits[name]
	c.edits[name] = append(earlier, edit)
	for _, other := range earlier {
		if other.acknowledged || c.inOrder {
			edit.follows = append(edit.follows, other)
		}
	}
	if len(earlier) > 0 && c.sim.oneIn(3) {
		return edit
	}
	spec := c.specs[c.sim.random.IntN(len(c.specs))]
	if last := len(earlier) - 1; last >= 0 && earlier[last].spec != nil && c.sim.oneIn(2) {
		spec = *earlier[last].spec // The trigger keeps its position.
	}
	c.versions++
	spec.Name = name.Name
	spec.Paused = c.sim.oneIn(12)
	spec.Inputs = map[string]string{versionInput: strconv.Itoa(c.versions)}
	if !c.sim.oneIn(12) {
		spec.Inputs[tenantInput] = c.sim.randomTenant()
	}
	edit.spec = &spec
	return edit
}

// readReplies notes the replies that have arrived.
func (c *triggerClient) readReplies() {
	c.pending = slices.DeleteFunc(c.pending, func(p pendingEdits) bool {
		if len(p.replies) == 0 {
			return false
		}
		refusal := (<-p.replies)[0].Refusal
		for _, edit := range p.edits {
			if refusal != nil {
				c.sim.trace("edit of %s:%s refused: %v", edit.name.Job, edit.name.Name, refusal)
				c.edits[edit.name] = slices.DeleteFunc(c.edits[edit.name], func(other *triggerEdit) bool { return other == edit })
			} else {
				c.acknowledge(edit)
			}
		}
		return true
	})
}

func (c *triggerClient) acknowledge(edit *triggerEdit) {
	edit.acknowledged = true
	for _, earlier := range edit.follows {
		if edit.spec == nil && earlier.spec != nil {
			c.removed[earlier.spec.Inputs[versionInput]] = true
		}
	}
}

// forgetReplies is called when the store has lost commits for good. Any of the edits so far may have been undone.
func (c *triggerClient) forgetReplies() {
	clear(c.removed)
	c.pending = nil
	for _, edits := range c.edits {
		for _, edit := range edits {
			edit.acknowledged = false
		}
	}
}

// checkNotRemoved is called when a run with those inputs starts for the first time.
func (c *triggerClient) checkNotRemoved(job, trigger string, inputs map[string]string) {
	if inputs[versionInput] == "" {
		return
	}
	c.readReplies()
	if c.removed[inputs[versionInput]] {
		c.sim.fail("%s:%s started a run after its removal was acknowledged", job, trigger)
	}
}

// checkStored checks that the store has the latest edit of each trigger, where that is known. mayExpire is true if
// history.keep is so short that triggers can have been deleted.
func (c *triggerClient) checkStored(rows store.Rows, mayExpire bool) {
	c.readReplies()
	positions, _ := rows.ListTriggers(context.Background(), store.TriggerFilter{Limit: allRows})
	stored := map[model.TriggerName]string{}
	for _, p := range positions {
		name := model.TriggerName{Job: originalKey(p.Job), Name: p.Name}
		if stored[name] != "" {
			c.sim.fail("%s has two triggers named %s", name.Job, name.Name)
		}
		stored[name] = p.Added.Inputs[versionInput]
	}
	for name, edits := range c.edits {
		if len(edits) == 0 {
			continue
		}
		last, earlier := edits[len(edits)-1], edits[:len(edits)-1]
		mayBeOvertaken := slices.ContainsFunc(earlier, func(other *triggerEdit) bool { return !slices.Contains(last.follows, other) })
		want := ""
		if last.spec != nil {
			want = last.spec.Inputs[versionInput]
		}
		if got := stored[name]; got != want && last.acknowledged && !mayBeOvertaken && (got != "" || !mayExpire) {
			c.sim.fail("%s:%s is stored with the version %q, after an edit with the version %q", name.Job, name.Name, got, want)
		}
	}
}
