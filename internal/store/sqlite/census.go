package sqlite

import (
	"math"

	"github.com/sidereal-scheduler/sidereal/engine"
	"github.com/sidereal-scheduler/sidereal/engine/core"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// census is what pruning knows of the final records, so that it need not search
// for work. The first Prune counts them, and commits keep the counts true.
type census struct {
	// dataVersion changes when another connection writes, which voids the census.
	dataVersion int64
	// The records up to counted are in the tallies, or all once it is complete.
	counted  place
	complete bool
	tallies  map[string]*tally
	// The records that finished up to swept are deleted, or in their tally's lists.
	swept finish
	// touched are the tallies that Prune must look at, as of the retention keep.
	touched []*tally
	keep    engine.Retention
}

// place is a place in the index final_by_job.
type place struct {
	job string
	id  event.RunID
}

// finish is a place in the index final_by_time.
type finish struct {
	at int64
	id event.RunID
}

// tally is what is known of one job's final records.
type tally struct {
	job   string
	count int
	// expired records were old when last seen. The spared ones were also among
	// the job's newest.
	expired, spared []event.RunID
	touched         bool
}

func newCensus(dataVersion int64) *census {
	return &census{
		dataVersion: dataVersion,
		counted:     place{id: math.MinInt64},
		tallies:     map[string]*tally{},
		swept:       finish{at: math.MinInt64},
	}
}

// tally returns a job's tally, touched.
func (c *census) tally(job string) *tally {
	t := c.tallies[job]
	if t == nil {
		t = &tally{job: job}
		c.tallies[job] = t
	}
	c.touch(t)
	return t
}

func (c *census) touch(t *tally) {
	if t != nil && !t.touched {
		t.touched = true
		c.touched = append(c.touched, t)
	}
}

func (c *census) covers(job string, id event.RunID) bool {
	return c.complete || job < c.counted.job || job == c.counted.job && id <= c.counted.id
}

func (c *census) add(run *core.Run) {
	if !c.covers(run.Job, run.ID) {
		return
	}
	t := c.tally(run.Job)
	t.count++
	if run.FinishedAt.UnixMilli() <= c.swept.at {
		t.expired = append(t.expired, run.ID)
	}
}

func (c *census) remove(job string, id event.RunID) {
	if c.covers(job, id) {
		c.tally(job).count--
	}
}

// retain notes the retention to prune by. before is its Before, in milliseconds.
func (c *census) retain(keep engine.Retention, before int64) {
	if keep.MaxRuns != c.keep.MaxRuns || keep.Newest != c.keep.Newest {
		for _, t := range c.tallies {
			c.touch(t)
		}
	}
	c.keep = keep
	if before <= c.swept.at {
		c.swept = finish{before, math.MinInt64}
	}
}
