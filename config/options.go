package config

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// jobOption is a row of the jobOptions table.
type jobOption struct {
	name string
	// field is the result of one of the functions below, such as durationField.
	field optionField
	// defaultValue is written as in a jobs file. Empty means the field's zero value.
	defaultValue string
	// By default, a key is allowed in a job and in defaults, and not in a listener.
	notInDefaults, inListeners bool
	// notInSettings means that the field is in Job itself, and not in JobSettings.
	notInSettings bool
	// secret keeps the value out of "sidereal diff".
	secret bool
	// hint describes a valid value in error messages, after the words "give it". defaultDoc and doc
	// are the Markdown for the manual's Default and Meaning columns, and for the JSON Schema.
	hint, defaultDoc, doc string
}

// optionField reads and writes one field of a Job.
type optionField struct {
	parse  func(p *parser, e entry, job *Job) bool
	schema func(ctx schemaContext) *data.EditorSchema
	copy   func(to, from *Job)
	// format returns the same text for equal values, and different text for different ones.
	format func(job *Job) string
}

// typedSetting is a pointer to a setting of type S, whose value has the type T.
type typedSetting[S, T any] interface {
	*S
	setting
	get() T
}

// newField returns an optionField that parses each value with a copy of blank.
func newField[S, T any, P typedSetting[S, T]](blank S, field func(*Job) *T, format func(T) string) optionField {
	return optionField{
		parse: func(p *parser, e entry, job *Job) bool {
			parsed := P(new(blank))
			if !parsed.parse(p, e) {
				return false
			}
			*field(job) = parsed.get()
			return true
		},
		schema: P(&blank).schema,
		copy:   func(to, from *Job) { *field(to) = *field(from) },
		format: func(job *Job) string { return format(*field(job)) },
	}
}

func freeTextField(field func(*Job) *string) optionField {
	return newField(freeTextSetting{}, field, formatString)
}

func urlField(field func(*Job) *string, schemes ...string) optionField {
	return newField(urlSetting{schemes: schemes}, field, formatString)
}

func choiceField[T ~string](field func(*Job) *T, options ...T) optionField {
	var blank enumSetting[T]
	for _, option := range options {
		blank.options = append(blank.options, string(option))
	}
	return newField(blank, field, formatString)
}

func boolField(field func(*Job) *bool) optionField {
	return newField(boolSetting{}, field, formatBool)
}

func durationField(field func(*Job) *time.Duration) optionField {
	return newField(durationSetting{}, field, formatDuration)
}

func positiveDurationField(field func(*Job) *time.Duration) optionField {
	return newField(positiveDurationSetting{}, field, formatDuration)
}

func byteSizeField(field func(*Job) *ByteSize) optionField {
	return newField(byteSizeSetting{}, field, formatByteSize)
}

func retryField(field func(*Job) *Retry) optionField {
	return newField(retrySetting{}, field, formatRetry)
}

// Each format function returns "" for the zero value.

func formatString[T ~string](value T) string { return string(value) }

func formatBool(value bool) string {
	if !value {
		return ""
	}
	return "true"
}

func formatDuration(value time.Duration) string {
	if value == 0 {
		return ""
	}
	return schedule.FormatDuration(value)
}

func formatByteSize(value ByteSize) string {
	if value == 0 {
		return ""
	}
	return value.String()
}

func formatRetry(r Retry) string {
	if r.Attempts == 0 {
		return ""
	}
	return "{attempts: " + strconv.Itoa(r.Attempts) + ", delay: " + schedule.FormatDuration(r.Delay) +
		", multiplier: " + strconv.FormatFloat(r.Multiplier, 'g', -1, 64) + ", max_delay: " + schedule.FormatDuration(r.MaxDelay) + "}"
}

func formatSet(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(slices.Sorted(slices.Values(items)), ", ") + "]"
}

// builtInDefaults returns a Job in which every option has its defaultValue.
var builtInDefaults = sync.OnceValue(func() *Job {
	job := NewJob("")
	p := newParser(&Source{}, &Config{})
	for _, option := range jobOptions {
		if option.defaultValue == "" {
			continue
		}
		field := &data.Field{Key: option.name, Value: quoted(option.defaultValue)}
		if !option.field.parse(p, entry{field, option.hint}, job) {
			panic("invalid default in jobOptions: " + p.err().Error())
		}
	}
	return job
})

// newDefaultJob returns a copy of builtInDefaults that may be modified.
func newDefaultJob() *Job {
	job := new(*builtInDefaults())
	job.JobSettings = new(*job.JobSettings)
	return job
}

func (o *jobOption) isDefault(job *Job) bool {
	return o.field.format(job) == o.field.format(builtInDefaults())
}

// OptionValue is the value of one job key, for display.
type OptionValue struct {
	Key string
	// Value is written as in a jobs file. It is empty for zero, false or an empty list.
	Value     string
	IsDefault bool
	// IsSecret means that Value may be compared, but must not be shown.
	IsSecret bool
}

// Options returns the job's simple keys, such as timeout and retry. Every job
// returns the same keys in the same order.
func (j *Job) Options() []OptionValue {
	values := make([]OptionValue, len(jobOptions))
	for i, option := range jobOptions {
		values[i] = OptionValue{Key: option.name, Value: option.field.format(j), IsDefault: option.isDefault(j), IsSecret: option.secret}
	}
	return values
}

// optionKeys holds the options that one job, one listener or the defaults section sets.
type optionKeys struct {
	// values and settings hold the options' values. Use them only through bindSettings.
	values   Job
	settings JobSettings
	// origins has an element for each of jobOptions. It is nil until keys is called.
	origins []origin
}

// bindSettings points k.values at k.settings, and returns k.values. In a copy of an optionKeys, this drops the reference
// to the original.
func (k *optionKeys) bindSettings() *Job {
	k.values.JobSettings = &k.settings
	return &k.values
}

// keys returns the keys of the options for which include is true.
func (k *optionKeys) keys(include func(*jobOption) bool) []key {
	if k.origins == nil {
		k.origins = make([]origin, len(jobOptions))
	}
	var keys []key
	for i := range jobOptions {
		if option := &jobOptions[i]; include(option) {
			setting := &optionSetting{origin: &k.origins[i], option: option, job: k.bindSettings()}
			keys = append(keys, key{option.name, setting, option.hint, option.defaultDoc, option.doc})
		}
	}
	return keys
}

func (k *optionKeys) key(name string) key {
	return k.keys(func(o *jobOption) bool { return o.name == name })[0]
}

// origin returns the origin of the option with that name.
func (k *optionKeys) origin(name string) *origin {
	if k.origins == nil {
		return &origin{}
	}
	return &k.origins[slices.IndexFunc(jobOptions, func(o jobOption) bool { return o.name == name })]
}

// applyTo copies the options that are set into job.
func (k *optionKeys) applyTo(job *Job) {
	for i := range k.origins {
		if k.origins[i].isSet() {
			jobOptions[i].field.copy(job, k.bindSettings())
		}
	}
}

// optionSetting lets a key table parse an option.
type optionSetting struct {
	*origin
	option *jobOption
	job    *Job
}

func (s *optionSetting) parse(p *parser, e entry) bool { return s.option.field.parse(p, e, s.job) }

func (s *optionSetting) schema(ctx schemaContext) *data.EditorSchema {
	return s.option.field.schema(ctx)
}
