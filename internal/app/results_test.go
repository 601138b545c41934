package app_test

import (
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestAScopedTokenDoesNotReadTheResultsOfAnotherJob(t *testing.T) {
	t.Parallel()
	s := newSite(t, `api: {listen: "127.0.0.1:0", tokens: {a: {token: scoped-token, access: admin, jobs: load}}}
jobs:
  - {name: extract, command: 'echo file=private >> "$SIDEREAL_RESULT_FILE"'}
  - {name: load, after: extract, command: [test, "${after:extract.file}", "=", private]}
`).start()
	parent, _ := s.run(client.TriggerRequest{Job: "extract"})
	if parent.Results["file"] != "private" {
		t.Fatalf("extract has the record %+v", parent)
	}
	id := sure(s.Runs(t.Context(), client.RunsQuery{Job: "load"})).Runs[0].Run
	s.follow(id, 0)
	if got := sure(s.Run(t.Context(), id)).ParentResults; len(got) != 1 || got[0].Job != "extract" || got[0].Results["file"] != "private" {
		t.Errorf("the socket's caller reads %v", got)
	}
	scoped := s.remote("scoped-token")
	if got := sure(scoped.Run(t.Context(), id)).ParentResults; got != nil {
		t.Errorf("the scoped token reads %v", got)
	}
	rerun := sure(scoped.Rerun(t.Context(), client.RerunRequest{Run: id, Again: true}))
	if record, _ := s.follow(rerun.Runs[0].Run, 0); record.Status != client.Succeeded {
		t.Errorf("the scoped token's rerun has the record %+v", record)
	}
}
