package wire

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
)

// EncodeAnswer returns the bytes of the answer to a Query.
func EncodeAnswer(a model.Answer) ([]byte, error) {
	var sent answer
	copyByName(reflect.ValueOf(&sent).Elem(), reflect.ValueOf(a))
	return Encode(sent)
}

// DecodeAnswer reads an answer of any version.
func DecodeAnswer(body []byte) (a model.Answer, err error) {
	sent, err := Decode[answer](body)
	if err != nil {
		return a, err
	}
	copyByName(reflect.ValueOf(&a).Elem(), reflect.ValueOf(sent))
	for i := range a.Jobs {
		// Version 0 sends null for a job with no state.
		if job := &a.Jobs[i]; string(job.State) == "null" {
			job.State = nil
		}
	}
	return a, nil
}

// copyByName copies between two types of the same shape, and matches struct fields by their
// Go names. Answers use it instead of explicit conversion functions, because they have over a
// hundred fields and are only displayed. A test fails if a field has no match.
func copyByName(to, from reflect.Value) {
	switch {
	case !from.IsValid() || from.IsZero():
	case from.Type().AssignableTo(to.Type()):
		to.Set(from)
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		copyByName(to.Elem(), from.Elem())
	case to.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			copyByName(to.Index(i), from.Index(i))
		}
	default:
		for field, value := range to.Fields() {
			copyByName(value, from.FieldByName(field.Name))
		}
	}
}

type answer struct {
	Refusal        *Refusal  `json:"Refusal,omitzero"`
	Now            time.Time `json:"Now,omitzero"`
	StartedAt      time.Time `json:"Up,omitzero"`
	Standby        bool      `json:"Standby,omitzero"`
	StandbyUntil   time.Time `json:"StandbyUntil,omitzero"`
	StandbyReason  string    `json:"StandbyReason,omitzero"`
	Stopping       bool      `json:"Stopping,omitzero"`
	Zone           string    `json:"Zone,omitzero"`
	Horizon        time.Time `json:"Horizon,omitzero"`
	MaxRuns        int       `json:"MaxRuns,omitzero"`
	Overview       *overview `json:"Overview,omitzero"`
	Jobs           []jobView `json:"Jobs,omitzero"`
	More           bool      `json:"More,omitzero"`
	Total          int       `json:"Total,omitzero"`
	Keys           []string  `json:"Keys,omitzero"`
	ScannedThrough string    `json:"ScannedThrough,omitzero"`
}

type overview struct {
	Name             string      `json:"Name,omitzero"`
	Node             string      `json:"Node,omitzero"`
	StartedAt        time.Time   `json:"Up,omitzero"`
	Standby          bool        `json:"Standby,omitzero"`
	Stopping         bool        `json:"Stopping,omitzero"`
	Members          []member    `json:"Members,omitzero"`
	Pools            []poolView  `json:"Pools,omitzero"`
	Limits           []limitView `json:"Limits,omitzero"`
	Jobs             int         `json:"Jobs,omitzero"`
	Paused           int         `json:"Paused,omitzero"`
	Failing          int         `json:"Failing,omitzero"`
	Overdue          int         `json:"Overdue,omitzero"`
	Unfinished       int         `json:"Unfinished,omitzero"`
	Queued           int64       `json:"Queued,omitzero"`
	OrphanedRequests int64       `json:"OrphanedRequests,omitzero"`
	OrphanedTriggers int         `json:"OrphanedTriggers,omitzero"`
	Orphans          []orphans   `json:"Orphans,omitzero"`
	FailingJobs      []jobView   `json:"FailingJobs,omitzero"`
	OverdueJobs      []jobView   `json:"OverdueJobs,omitzero"`
	PausedJobs       []jobView   `json:"PausedJobs,omitzero"`
	Runs             []record    `json:"Runs,omitzero"`
	Next             []due       `json:"Next,omitzero"`

	Stuck             int                `json:"Stuck,omitzero"`
	Undelivered       int                `json:"Undelivered,omitzero"`
	StuckRuns         []record           `json:"StuckRuns,omitzero"`
	UndeliveredAlerts []undeliveredAlert `json:"UndeliveredAlerts,omitzero"`
	LastOutage        *model.Outage      `json:"LastOutage,omitzero"`
}

type undeliveredAlert struct {
	Listener string    `json:"Listener,omitzero"`
	Event    *Event    `json:"Event,omitzero"`
	Error    string    `json:"Error,omitzero"`
	RetryAt  time.Time `json:"RetryAt,omitzero"`
}

type member struct {
	Session    model.Session `json:"Session,omitzero"`
	Node       string        `json:"Node,omitzero"`
	Ready      bool          `json:"Ready,omitzero"`
	OldRelease bool          `json:"Older,omitzero"`
	Plugins    []string      `json:"Plugins,omitzero"`
	Labels     config.Labels `json:"Labels,omitzero"`
}

type poolView struct {
	Name    string   `json:"Name,omitzero"`
	Size    int      `json:"Size,omitzero"`
	Running int      `json:"Running,omitzero"`
	Waiting int      `json:"Waiting,omitzero"`
	Holders []string `json:"Holders,omitzero"`
}

type limitView struct {
	Name       string        `json:"Name,omitzero"`
	Max        int           `json:"Max,omitzero"`
	RateCount  int           `json:"RateCount,omitzero"`
	RatePeriod time.Duration `json:"RatePeriod,omitzero"`
	Running    int           `json:"Running,omitzero"`
	Waiting    int           `json:"Waiting,omitzero"`
	Holders    []string      `json:"Holders,omitzero"`
	Waiters    []string      `json:"Waiters,omitzero"`
}

type orphans struct {
	Job      string `json:"Job,omitzero"`
	Requests int64  `json:"Requests,omitzero"`
	Triggers int    `json:"Triggers,omitzero"`
	Error    string `json:"Error,omitzero"`
}

type due struct {
	Job string `json:"Job,omitzero"`
	TriggerView
}

type jobView struct {
	model.JobRecord
	Description         string          `json:"Description,omitzero"`
	Plugin              string          `json:"Plugin,omitzero"`
	Pool                string          `json:"Pool,omitzero"`
	Listener            *listener       `json:"Listener,omitzero"`
	Overlap             config.Overlap  `json:"Overlap,omitzero"`
	Timeout             time.Duration   `json:"Timeout,omitzero"`
	ExpectSuccessWithin time.Duration   `json:"ExpectSuccessWithin,omitzero"`
	Attempts            int             `json:"Attempts,omitzero"`
	Recover             bool            `json:"Recover,omitzero"`
	PausedInFile        bool            `json:"PausedInFile,omitzero"`
	Inputs              []string        `json:"Inputs,omitzero"`
	InputSchemas        string          `json:"InputSchemas,omitzero"`
	Runs                []record        `json:"Runs,omitzero"`
	Unfinished          int             `json:"Unfinished,omitzero"`
	NextRequest         time.Time       `json:"NextRequest,omitzero"`
	NextFire            time.Time       `json:"NextFire,omitzero"`
	FirstWakeAt         time.Time       `json:"FirstWakeAt,omitzero"`
	Triggers            []TriggerView   `json:"Triggers,omitzero"`
	Data                *data.Value     `json:"Data,omitzero"`
	State               json.RawMessage `json:"State,omitzero"`
	MovingFrom          []string        `json:"MovingFrom,omitzero"`
	Orphans             *orphans        `json:"Orphans,omitzero"`
	PoolFull            string          `json:"PoolFull,omitzero"`
	Limits              []string        `json:"Limits,omitzero"`
	RunOn               config.Labels   `json:"RunOn,omitzero"`
	LimitFull           string          `json:"LimitFull,omitzero"`
	NoNode              string          `json:"NoNode,omitzero"`
	AllTriggersPaused   bool            `json:"AllTriggersPaused,omitzero"`

	Partition     string       `json:"Partition,omitzero"`
	LastPartition string       `json:"LastPartition,omitzero"`
	Partitioning  partitioning `json:"Partitioning,omitzero"`
}

type partitioning struct {
	ForEach     forEach `json:"ForEach,omitzero"`
	PartitionBy string  `json:"PartitionBy,omitzero"`
	EachNode    bool    `json:"EachNode,omitzero"`
}

type forEach struct {
	Input  string   `json:"Input,omitzero"`
	Values []string `json:"Values,omitzero"`
}

type listener struct {
	Events  []string `json:"Events,omitzero"`
	Match   matcher  `json:"Match,omitzero"`
	Except  matcher  `json:"Except,omitzero"`
	Veto    bool     `json:"Veto,omitzero"`
	Backlog int      `json:"Backlog,omitzero"`

	RemindEvery time.Duration `json:"RemindEvery,omitzero"`
}

type matcher struct {
	Jobs     []string `json:"Jobs,omitzero"`
	Groups   []string `json:"Groups,omitzero"`
	Triggers []string `json:"Triggers,omitzero"`
}

// TriggerView is a trigger in an answer. It is exported because copyByName sets it as an embedded field.
type TriggerView struct {
	Label        string              `json:"Label,omitzero"`
	Description  string              `json:"Description,omitzero"`
	Paused       bool                `json:"Paused,omitzero"`
	Unnamed      bool                `json:"Unnamed,omitzero"`
	Follows      string              `json:"Follows,omitzero"`
	AfterTrigger *afterView          `json:"AfterTrigger,omitzero"`
	Partition    string              `json:"Partition,omitzero"`
	HasSchedule  bool                `json:"Timed,omitzero"`
	ID           model.TriggerID     `json:"ID,omitzero"`
	Next         time.Time           `json:"Next,omitzero"`
	Previous     time.Time           `json:"Previous,omitzero"`
	LoadedAt     time.Time           `json:"Loaded,omitzero"`
	RemovedAt    time.Time           `json:"RemovedAt,omitzero"`
	RestartedAt  time.Time           `json:"Restarted,omitzero"`
	FromFinish   bool                `json:"FromFinish,omitzero"`
	AwaitedRun   event.RunID         `json:"AwaitedRun,omitzero"`
	Interval     time.Duration       `json:"Interval,omitzero"`
	Zone         string              `json:"Zone,omitzero"`
	Calendar     string              `json:"Calendar,omitzero"`
	Moves        bool                `json:"Moves,omitzero"`
	Jitter       time.Duration       `json:"Jitter,omitzero"`
	Misfire      config.Misfire      `json:"Misfire,omitzero"`
	Priority     int                 `json:"Priority,omitzero"`
	Added        *config.TriggerSpec `json:"Added,omitzero"`
	Stopped      bool                `json:"Stopped,omitzero"`
	Orphaned     string              `json:"Orphaned,omitzero"`
	WaitReason   event.Reason        `json:"Held,omitzero"`
	WaitMessage  string              `json:"HeldBy,omitzero"`
	Times        []time.Time         `json:"Times,omitzero"`
	TimesError   string              `json:"TimesError,omitzero"`
	Excluded     []time.Time         `json:"Excluded,omitzero"`
	Before       time.Time           `json:"Before,omitzero"`
	After        time.Time           `json:"After,omitzero"`
}

type afterView struct {
	Jobs         []string      `json:"Jobs,omitzero"`
	Statuses     []string      `json:"Statuses,omitzero"`
	All          bool          `json:"All,omitzero"`
	Within       time.Duration `json:"Within,omitzero"`
	IsJoin       bool          `json:"IsJoin,omitzero"`
	PerPartition bool          `json:"PerPartition,omitzero"`
}

type record struct {
	ID          event.RunID     `json:"ID,omitzero"`
	Job         string          `json:"Job,omitzero"`
	Partition   string          `json:"Partition,omitzero"`
	Trigger     string          `json:"Trigger,omitzero"`
	TriggerID   model.TriggerID `json:"TriggerID,omitzero"`
	ScheduledAt time.Time       `json:"ScheduledAt,omitzero"`
	LastAt      time.Time       `json:"LastAt,omitzero"`
	Count       int64           `json:"Count,omitzero"`
	DueAt       time.Time       `json:"DueAt,omitzero"`
	Key         string          `json:"Key,omitzero"`
	StartedAt   time.Time       `json:"StartedAt,omitzero"`
	FinishedAt  time.Time       `json:"FinishedAt,omitzero"`
	Status      model.Status    `json:"Status,omitzero"`
	Reason      event.Reason    `json:"Reason,omitzero"`
	Error       string          `json:"Error,omitzero"`
	Attempt     int             `json:"Attempt,omitzero"`
	Node        string          `json:"Node,omitzero"`
	Session     model.Session   `json:"Session,omitzero"`
	Detail      *model.Detail   `json:"Detail,omitzero"`
}
