package app_test

import (
	"encoding/json"
	"net/http"
	"reflect"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestAnAddedJobIsCommittedWithItsTriggersAndReadBack(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, "api: {plugins: [exec]}\ndefaults: {group: api}\njobs: [{name: file, command: 'true'}]").start()
	spec := client.JobSpec{
		Name: "added", Plugin: "exec", Data: json.RawMessage(`{"command":["echo","${x}"],"count":7,"on":true}`), Inputs: []string{"old"},
		Timezone: "Asia/Tokyo", Priority: new(0), KillGrace: "9s", ExpectSuccessWithin: "25h", Misfire: "skip", Paused: new(false),
	}
	daily := client.TriggerSpec{Name: "daily", Cron: "0 3 1 1 *", Inputs: client.Inputs{"old": "x"}}
	refused(t, errorOf(s.AddJob(ctx, spec, daily, client.TriggerSpec{Name: "bad", Cron: "61 * * * *"})), http.StatusUnprocessableEntity, "body.triggers[1]")
	refused(t, errorOf(s.Job(ctx, "api/added")), http.StatusNotFound, "no job")
	inFile := spec
	inFile.Name = "file"
	refused(t, errorOf(s.AddJob(ctx, inFile, daily)), http.StatusConflict, "api/file is in the file")
	if triggers := sure(s.Triggers(ctx, client.TriggersQuery{})).Triggers; len(triggers) > 0 {
		t.Fatalf("a refused job left %+v", triggers)
	}

	sure(s.AddJob(ctx, spec, daily))
	job := sure(s.Job(ctx, "api/added"))
	if !reflect.DeepEqual(*job.Spec, spec) || string(job.Data) != string(spec.Data) || job.Triggers[0].Timezone != "Asia/Tokyo" {
		t.Errorf("the job is %+v, with the data %s", job.Spec, job.Data)
	}
	if sure(s.AddJob(ctx, *job.Spec, daily)).Changed {
		t.Error("posting the job again changed it")
	}

	spec.Timezone = "Europe/Berlin"
	changed := sure(s.AddJob(ctx, spec)).Changed
	if zone := sure(s.Job(ctx, "api/added")).Triggers[0].Timezone; !changed || zone != spec.Timezone {
		t.Errorf("after a change of the job's zone, changed is %t, and its trigger is in %s", changed, zone)
	}

	// An input can be renamed if the triggers that use it are replaced in the same request.
	spec.Inputs = []string{"new"}
	refused(t, errorOf(s.AddJob(ctx, spec)), http.StatusConflict, "could not run")
	daily.Inputs = client.Inputs{"new": "x"}
	sure(s.AddJob(ctx, spec, daily))
	if trigger := sure(s.Job(ctx, "api/added")).Triggers[0]; trigger.Orphaned != "" || trigger.Inputs["new"] != "x" {
		t.Errorf("the trigger is %+v", trigger)
	}
}
