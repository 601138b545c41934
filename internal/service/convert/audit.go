package convert

import (
	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// AuditEntries converts entries of the audit log.
func AuditEntries(entries []model.AuditEntry) []client.AuditEntry {
	list := make([]client.AuditEntry, len(entries))
	for i, e := range entries {
		list[i] = client.AuditEntry{
			Time: Time(e.Time), Actor: e.Actor, Action: e.Action, Job: e.Job, Partition: e.Partition, Trigger: e.Trigger,
			Reason: e.Reason, Until: Time(e.Until), Keys: e.Keys,
		}
		if e.Run != 0 {
			list[i].Run = e.Run.String()
		}
		if e.Count > 1 {
			list[i].Count = e.Count
		}
	}
	return list
}
