package server

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sidereal-scheduler/sidereal/client"
)

func TestMaskingCopiesAndKeepsTheShape(t *testing.T) {
	mask := strings.NewReplacer(`se"cret`, "***", "123456", "***", "running", "***").Replace
	detail := client.JobDetail{
		Job:   client.Job{Job: "running", Last: &client.Outcome{Error: `a se"cret`}},
		State: json.RawMessage(`{"se\"cret": ["se\u0022cret!", 123456, 7, true]}`),
		Runs:  []client.Run{{Status: "running", Inputs: map[string]string{"pin": "123456"}}},
	}
	before, _ := json.Marshal(detail)
	got, err := json.Marshal(maskReply(detail, mask))
	for _, want := range []string{`"job":"running"`, `"error":"a ***"`, `{"***":["***!","***",7,true]}`, `"status":"running"`, `{"pin":"***"}`} {
		if !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %s (%v)", got, want, err)
		}
	}
	if after, _ := json.Marshal(detail); string(after) != string(before) {
		t.Errorf("the reply itself became %s", after)
	}
}
