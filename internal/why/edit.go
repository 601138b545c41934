package why

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// job returns the edit's job with that key, or nil.
func (e *Edit) job(key string) *config.Job {
	if i := slices.IndexFunc(e.Config.Jobs, func(j *config.Job) bool { return j.Key == key }); i >= 0 {
		return e.Config.Jobs[i]
	}
	return nil
}

// touches reports whether the edit changes the job, or is too broken to tell.
func (e *Edit) touches(job *model.JobView) bool {
	if e == nil || job.Added != nil {
		return false
	}
	if e.Config == nil {
		return true
	}
	edited := e.job(job.Key)
	if edited == nil {
		return job.RemovedAt.IsZero()
	}
	return edited.Digest != job.Digest || !job.RemovedAt.IsZero() || slices.ContainsFunc(e.Problems, func(p config.Problem) bool {
		return e.jobAt(p) == edited
	})
}

// jobAt returns the last job that begins before a problem, in its file.
func (e *Edit) jobAt(p config.Problem) (last *config.Job) {
	for _, job := range e.Config.Jobs {
		if job.Pos.File == p.Pos.File && job.Pos.Line <= p.Pos.Line && (last == nil || job.Pos.Line > last.Pos.Line) {
			last = job
		}
	}
	return last
}

func (in *inquiry) rejection() string {
	e := in.Rejected
	text := fmt.Sprintf("the file was rejected at %s (%s", in.clock(e.Since), firstLine(e.Problems.Error()))
	if more := len(e.Problems) - 1; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text + ")"
}

// unknown is for a job that is not in force. It may be in the rejected file.
func (in *inquiry) unknown(key string, err error) (client.Why, error) {
	refusal, refused := errors.AsType[*model.Refusal](err)
	if !refused || refusal.Kind != model.NotFound || in.Rejected == nil {
		return client.Why{}, err
	}
	in.job, in.zone = &model.JobView{JobRecord: model.JobRecord{Key: key}}, zoneNamed(in.Zone)
	switch {
	case in.Rejected.Config == nil:
		return in.say(client.CauseRejected, in.from, "is not in the config in force, and no edit can add it yet: %s", in.rejection()), nil
	case in.Rejected.job(key) != nil:
		return in.say(client.CauseRejected, in.from, "is in the file but not in force: %s", in.rejection()), nil
	}
	return client.Why{}, err
}
