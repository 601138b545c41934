package client

import "encoding/json"

// JobSpec defines a job that is added at run time. Its fields have the meanings
// and defaults of the same keys in jobs.yaml.
type JobSpec struct {
	Name        string `json:"name"`
	Group       string `json:"group,omitempty"`
	Description string `json:"description,omitempty"`
	// Plugin must be listed in the config's api.plugins.
	Plugin string `json:"plugin"`
	// Data is a JSON object. References such as ${env:NAME} in it are not resolved.
	Data    json.RawMessage   `json:"data,omitempty"`
	Pool    string            `json:"pool,omitempty"`
	Overlap string            `json:"overlap,omitempty"`
	Timeout string            `json:"timeout,omitempty"`
	Retry   *RetrySpec        `json:"retry,omitempty"`
	Recover *bool             `json:"recover,omitempty"`
	Inputs  InputDeclarations `json:"inputs,omitempty"`
	Limits  []string          `json:"limits,omitempty"`
	RunOn   map[string]string `json:"run_on,omitempty"`

	PartitionBy string              `json:"partition_by,omitempty"`
	ForEach     map[string][]string `json:"for_each,omitempty"`
	EachNode    bool                `json:"each_node,omitempty"`

	KillGrace           string `json:"kill_grace,omitempty"`
	MaxMemory           string `json:"max_memory,omitempty"`
	ExpectSuccessWithin string `json:"expect_success_within,omitempty"`
	Paused              *bool  `json:"paused,omitempty"`

	// The job's triggers inherit the remaining keys.
	Timezone   string `json:"timezone,omitempty"`
	Exclude    string `json:"exclude,omitempty"`
	OnExcluded string `json:"on_excluded,omitempty"`
	Misfire    string `json:"misfire,omitempty"`
	Priority   *int   `json:"priority,omitempty"`
	Jitter     string `json:"jitter,omitempty"`
}

// RetrySpec is the retry key of a JobSpec.
type RetrySpec struct {
	Attempts   int     `json:"attempts"`
	Delay      string  `json:"delay,omitempty"`
	Multiplier float64 `json:"multiplier,omitempty"`
	MaxDelay   string  `json:"max_delay,omitempty"`
}

// TriggerSpec defines a trigger that is added at run time. Its fields have the
// meanings and defaults of the same keys in jobs.yaml.
type TriggerSpec struct {
	// Name is required. It is "name" or "group/name".
	Name     string   `json:"name"`
	Cron     string   `json:"cron,omitempty"`
	Every    string   `json:"every,omitempty"`
	From     string   `json:"from,omitempty"`
	At       string   `json:"at,omitempty"`
	Start    string   `json:"start,omitempty"`
	End      string   `json:"end,omitempty"`
	Times    int64    `json:"times,omitempty"`
	Between  string   `json:"between,omitempty"`
	Days     []string `json:"days,omitempty"`
	Timezone string   `json:"timezone,omitempty"`
	// Exclude is a calendar's name, or several names with commas between them.
	Exclude    string `json:"exclude,omitempty"`
	OnExcluded string `json:"on_excluded,omitempty"`
	Misfire    string `json:"misfire,omitempty"`
	Priority   *int   `json:"priority,omitempty"`
	Jitter     string `json:"jitter,omitempty"`
	// Inputs are passed to each run. The job must declare them.
	Inputs Inputs `json:"inputs,omitempty"`
	Paused bool   `json:"paused,omitempty" doc:"Creates the trigger paused. For an existing trigger, only a change of this value pauses or resumes it."`
}

// NewTrigger adds a trigger to a job. It replaces an added trigger of the same name.
type NewTrigger struct {
	Job string `json:"job" minLength:"1"`
	TriggerSpec
}
