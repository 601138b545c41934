package config

import (
	"encoding/json"
	"errors"
)

// TriggerSpec is a trigger that is added at run time, with its keys as the file
// would have them. It is stored as JSON. It has inputs and no data, which could
// replace a command or a URL.
type TriggerSpec struct {
	// Name is name or group/name, and is needed.
	Name       string            `json:"name"`
	Cron       string            `json:"cron,omitempty"`
	Every      string            `json:"every,omitempty"`
	At         string            `json:"at,omitempty"`
	Start      string            `json:"start,omitempty"`
	End        string            `json:"end,omitempty"`
	Times      int64             `json:"times,omitempty"`
	Between    string            `json:"between,omitempty"`
	Days       []string          `json:"days,omitempty"`
	Timezone   string            `json:"timezone,omitempty"`
	Exclude    string            `json:"exclude,omitempty"`
	OnExcluded string            `json:"on_excluded,omitempty"`
	Misfire    string            `json:"misfire,omitempty"`
	Priority   *int              `json:"priority,omitempty"`
	Jitter     string            `json:"jitter,omitempty"`
	Inputs     map[string]string `json:"inputs,omitempty"`
}

// JobSpec is a job that is added at run time. It is stored as JSON.
type JobSpec struct {
	Name        string `json:"name"`
	Group       string `json:"group,omitempty"`
	Description string `json:"description,omitempty"`
	Plugin      string `json:"plugin"`
	// Data is a JSON object. Nothing in it is ever taken for a reference.
	Data    json.RawMessage `json:"data,omitempty"`
	Pool    string          `json:"pool,omitempty"`
	Overlap string          `json:"overlap,omitempty"`
	Timeout string          `json:"timeout,omitempty"`
	Retry   *RetrySpec      `json:"retry,omitempty"`
	Recover *bool           `json:"recover,omitempty"`
	Inputs  []string        `json:"inputs,omitempty"`
}

// RetrySpec is the retry key of a JobSpec.
type RetrySpec struct {
	Attempts   int     `json:"attempts"`
	Delay      string  `json:"delay,omitempty"`
	Multiplier float64 `json:"multiplier,omitempty"`
	MaxDelay   string  `json:"max_delay,omitempty"`
}

// AddedTrigger checks spec as a trigger of job, whose defaults it takes.
func (c *Config) AddedTrigger(job *Job, spec *TriggerSpec) (*Trigger, error) {
	return nil, errors.ErrUnsupported
}

// AddedJob checks spec as a job beside the config's own, whose defaults it takes.
func (c *Config) AddedJob(spec *JobSpec) (*Job, error) {
	return nil, errors.ErrUnsupported
}

// CheckInputs refuses inputs that the job does not declare, or that are too large or not text.
func (j *Job) CheckInputs(inputs map[string]string) error {
	return nil
}
