package postgres

import "github.com/sidereal-scheduler/sidereal/engine/model"

// putTriggerOutcomes stores the refusals that the view sidereal.triggers shows, and deletes those that no longer apply.
func (t *transaction) putTriggerOutcomes(outcomes []model.TriggerOutcome) {
	applied, refused := split(lastPerKey(outcomes, func(o *model.TriggerOutcome) model.TriggerName { return o.TriggerName }),
		func(o *model.TriggerOutcome) bool { return o.Error == "" })
	addBulk(t, applied, `DELETE FROM sidereal.refused_triggers WHERE ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM sidereal.refused_triggers WHERE scheduler = $1 AND job = o.job AND name = o.name)
		FROM unnest($2::text[], $3::text[]) o (job, name)))`,
		func(a *columnArrays, o *model.TriggerOutcome) { a.Text(o.Job).Text(o.Name) })
	addBulk(t, refused, `INSERT INTO sidereal.refused_triggers SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[])
		ON CONFLICT (scheduler, job, name) DO UPDATE SET spec = excluded.spec, error = excluded.error`,
		func(a *columnArrays, o *model.TriggerOutcome) {
			a.Text(o.Job).Text(o.Name).JSON(o.Spec).Text(o.Error)
		})
}
