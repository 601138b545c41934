package app

import (
	"context"
	"reflect"
	"slices"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
	"github.com/sidereal-scheduler/sidereal/internal/service"
)

// maxBrokenTriggers is the number of broken paged triggers at which the check of a job stops.
const maxBrokenTriggers = 1000

// pagedDataCheck finds the paged triggers whose data a new config or a new plugin version would make invalid. There
// can be too many paged triggers to keep in a list, so only those that it finds are passed on to checkAddedData.
type pagedDataCheck struct {
	app        *app
	active     deployment
	next       *config.Config
	candidates []*pluginhost.Plugin
}

// addPagedTriggers sets item.paged and item.hasMorePaged.
func (c *pagedDataCheck) addPagedTriggers(ctx context.Context, view *model.JobView, item *addedJob) error {
	if !view.MayHavePagedTriggers() {
		return nil
	}
	old, job := item.definition(c.active.cfg), item.definition(c.next)
	if job == nil {
		return nil
	}
	schemas := c.changedSchemas(job.Plugin)
	sameUse := old != nil && old.Plugin == job.Plugin && job.UsesInputsLike(old)
	// If the inputs are used as before, a new error does not depend on their values, so one trigger is enough.
	checkAll := job.DataUsesInputs() && (!sameUse || len(schemas) > 0)
	if old == nil || old.Digest != job.Digest {
		schemas = append(schemas, c.active.schema(job.Plugin))
	}
	if len(schemas) == 0 {
		return nil
	}
	for row, err := range service.PagedTriggers(ctx, c.app.history, view) {
		if err != nil {
			return err
		}
		if row.Next.IsZero() {
			continue
		}
		if !checkAll {
			item.paged = append(item.paged, row.Added)
			item.hasMorePaged = true
			break
		}
		if !rejectsTrigger(job, row.Added, schemas...) || old != nil && rejectsTrigger(old, row.Added, c.active.schema(old.Plugin)) {
			continue
		}
		item.paged = append(item.paged, row.Added)
		if len(item.paged) == maxBrokenTriggers {
			item.hasMorePaged = true
			break
		}
	}
	return nil
}

// changedSchemas returns the candidates' schemas for a plugin's full name, if they differ from the active version's.
func (c *pagedDataCheck) changedSchemas(fullName string) (schemas []*data.Schema) {
	name, jobType := config.SplitPlugin(fullName)
	active := c.app.plugins.Active()[name]
	for _, candidate := range c.candidates {
		if candidate.Name != name || active != nil && reflect.DeepEqual(active.Schemas[jobType], candidate.Schemas[jobType]) {
			continue
		}
		if schema, err := compileSchema(candidate, fullName); err == nil { // checkCandidate reports an error.
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

// rejectsTrigger reports whether one of the schemas rejects the data of an added trigger. It ignores nil schemas.
func rejectsTrigger(job *config.Job, trigger *config.TriggerSpec, schemas ...*data.Schema) bool {
	return slices.ContainsFunc(schemas, func(s *data.Schema) bool { return s != nil && len(job.CheckAddedTrigger(s, trigger)) > 0 })
}
