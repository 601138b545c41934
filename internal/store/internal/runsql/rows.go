package runsql

import (
	"math"
	"strings"
	"time"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// WritePosition writes the columns id, job, name, partition_name, in_snapshot and wake_at of the table positions.
func WritePosition[W Writer[W]](w W, p *model.Position) W {
	w = w.Int(int64(p.ID))
	if p.Added == nil {
		return writeBool(w.Null().Null().Null(), p.InSnapshot()).Null()
	}
	w = w.Text(p.Job).Text(p.Name)
	if p.Partition == "" {
		w = w.Null()
	} else {
		w = w.Text(p.Partition)
	}
	return writeWakeTime(writeBool(w, p.InSnapshot()), p.Paging)
}

// WritePartition writes the columns job, name, paged, unhealthy and wake_at of the table partitions.
func WritePartition[W Writer[W]](w W, record *model.JobRecord) W {
	w = WritePartitionKey(w, record.Key)
	w = writeBool(w, record.Paging != nil)
	w = writeBool(w, record.Unhealthy())
	return writeWakeTime(w, record.Paging)
}

// WritePartitionKey writes the job and the name of a [model.PartitionKey].
func WritePartitionKey[W Writer[W]](w W, key string) W {
	job, name := model.SplitPartitionKey(key)
	return w.Text(job).Text(name)
}

func writeBool[W Writer[W]](w W, value bool) W {
	if value {
		return w.Int(1)
	}
	return w.Int(0)
}

func writeWakeTime[W Writer[W]](w W, paging *model.Paging) W {
	if paging == nil {
		return w.Null()
	}
	return writeTime(w, paging.WakeAt, false)
}

// ReadWakeCursor reads the columns wake_at and name.
func ReadWakeCursor(row Row) (model.WakeCursor, error) {
	return model.WakeCursor{At: time.UnixMilli(row.Int(0)).UTC(), Name: row.Text(1)}, nil
}

// ReadPartitionState reads the columns job, name and document of partition_data.
func ReadPartitionState(row Row) (model.UserState, error) {
	return model.UserState{Job: model.PartitionKey(row.Text(0), row.Text(1)), JSON: []byte(row.Text(2))}, nil
}

// lastSuffix sorts after every name. It repeats the last code point until it is longer than a name can be.
var lastSuffix = strings.Repeat("\U0010FFFF", 64)

// NameRange returns inclusive bounds for the names that have the prefix and are greater than after.
func NameRange(prefix, after string) (first, last string) {
	return max(prefix, after+"\x01"), prefix + lastSuffix // No name has a NUL.
}

// Limit converts a filter's limit, in which 0 means no limit.
func Limit(limit int) int64 {
	if limit <= 0 {
		return math.MaxInt64
	}
	return int64(limit)
}
