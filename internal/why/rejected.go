package why

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// RejectedConfig is a config on disk that has errors, and so is not active.
type RejectedConfig struct {
	Since    time.Time
	Problems config.Problems
	// Config is the part that could be parsed, or nil.
	Config *config.Config
}

// affects reports whether the rejected config would change the job. It is also true if the config could not be parsed at all.
func (r *RejectedConfig) affects(job *model.JobView) bool {
	if r == nil || job.Added != nil {
		return false
	}
	if r.Config == nil {
		return true
	}
	edited := r.Config.Job(job.Key)
	if edited == nil {
		return job.RemovedAt.IsZero()
	}
	hasProblem := slices.ContainsFunc(r.Problems, func(p config.Problem) bool { return r.jobAt(p) == edited })
	return hasProblem || edited.Digest != job.Digest || !job.RemovedAt.IsZero()
}

// jobAt returns the last job that starts before a problem in the same file, or nil.
func (r *RejectedConfig) jobAt(p config.Problem) (last *config.Job) {
	for _, job := range r.Config.Jobs {
		if job.Pos.File == p.Pos.File && job.Pos.Line <= p.Pos.Line && (last == nil || job.Pos.Line > last.Pos.Line) {
			last = job
		}
	}
	return last
}

func (e *explainer) describeRejection() string {
	problems := firstLine(e.Rejected.Problems.Error())
	if more := len(e.Rejected.Problems) - 1; more > 0 {
		problems += fmt.Sprintf("; and %d more", more)
	}
	return fmt.Sprintf("the file was rejected at %s (%s)", e.format(e.Rejected.Since), problems)
}

// explainUnknownJob returns err, unless the job was not found and may be in the rejected config.
func (e *explainer) explainUnknownJob(key string, err error) (client.Why, error) {
	refusal, ok := errors.AsType[*model.Refusal](err)
	if !ok || refusal.Kind != model.NotFound || e.Rejected == nil || e.partition != "" && refusal.UnknownJob == "" {
		return client.Why{}, err
	}
	e.job = &model.JobView{JobRecord: model.JobRecord{Key: key}}
	e.chooseZone()
	switch {
	case e.Rejected.Config == nil:
		return e.answer(client.CauseRejected, e.from, "is not in the active config, and edits are not being applied: %s", e.describeRejection()), nil
	case e.Rejected.Config.Job(key) != nil:
		return e.answer(client.CauseRejected, e.from, "is in the file but not in the active config: %s", e.describeRejection()), nil
	}
	return client.Why{}, err
}
