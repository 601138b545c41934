package core

import (
	"testing"
	"time"
)

func TestACompiledTriggerIsUsedOnlyWithItsOwnConfig(t *testing.T) {
	const inTokyo = "jobs: [{name: job000000, command: x, timezone: Asia/Tokyo}]"
	const inUTC = "jobs: [{name: job000000, command: x}]"
	for compiledWith, wantUsed := range map[string]bool{inUTC: true, inTokyo: false} {
		r := newRig(t, inUTC)
		cfg := r.parse(compiledWith)
		command := addTrigger("daily")
		command.NewTrigger.Cron = "0 9 * * *"
		var err error
		command.CompiledTrigger, err = cfg.CompileTrigger(cfg.Jobs[0], command.NewTrigger)
		if err != nil {
			t.Fatal(err)
		}
		r.do(command)
		added := r.jobs.byKey["job000000"].addedTrigger("daily")
		if used := added.Def == command.CompiledTrigger; used != wantUsed || !added.Next.Equal(r.now.Add(9*time.Hour)) {
			t.Errorf("compiled with %s: used is %v, and the next time is %s", compiledWith, used, added.Next)
		}
	}
}
