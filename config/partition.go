package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

const (
	maxPartitionNameBytes = 200
	// maxForEachValues is a limit because each value has its own triggers, which stay in memory.
	maxForEachValues = 10_000
)

// Partitioning says how a job is divided into partitions. At most one field is set.
type Partitioning struct {
	ForEach ForEach
	// PartitionBy is the input whose value names a run's partition.
	PartitionBy string
	EachNode    bool
}

// ForEach is an input with its values, in the file's order.
type ForEach struct {
	Input  string
	Values []string
}

// IsPartitioned reports whether the job has for_each, partition_by or each_node.
func (p *Partitioning) IsPartitioned() bool { return p.FansOut() || p.PartitionBy != "" }

// FansOut reports whether each scheduled time makes one run for each partition.
func (p *Partitioning) FansOut() bool { return p.ForEach.Input != "" || p.EachNode }

// PartitionInput returns the input whose value names a run's partition, or "".
func (p *Partitioning) PartitionInput() string {
	if p.PartitionBy != "" {
		return p.PartitionBy
	}
	return p.ForEach.Input
}

// PartitionOf returns the partition that the inputs name. It returns "" if they name none, or if the name is not valid.
func (p *Partitioning) PartitionOf(inputs map[string]string) string {
	name, _ := data.InputName(inputs[p.PartitionInput()])
	if name == "" || CheckPartitionName(name) != nil {
		return ""
	}
	return name
}

// CheckPartitionName rejects text that cannot name a partition. The error is a [Problems] without positions.
func CheckPartitionName(name string) error {
	if problem, invalid := partitionNameProblem(name); invalid {
		return Problems{problem}
	}
	return nil
}

func partitionNameProblem(name string) (problem Problem, invalid bool) {
	switch {
	case len(name) > maxPartitionNameBytes:
		return Problem{Cause: fmt.Sprintf("a partition's name can have at most %d bytes", maxPartitionNameBytes), Remedy: "use a shorter value, such as an id"}, true
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.HasPrefix(name, "\uffff"):
		// The PostgreSQL store escapes text that begins with U+FFFF, so it would not keep such names in order.
		return Problem{Cause: "the partition name " + quote(name) + " is not one line of text", Remedy: "remove its control characters"}, true
	}
	return Problem{}, false
}

// checkPartitionInput rejects a value of the job's partition input that names no partition.
func (j *Job) checkPartitionInput(inputs map[string]string) error {
	input := j.PartitionInput()
	entry, given := inputs[input]
	value, isScalar := data.InputName(entry)
	switch {
	case !given:
		return nil
	case !isScalar:
		return Problems{{Cause: "the input " + input + " names the run's partition, so it cannot be a list, a map or null", Remedy: "give it text or a number"}}
	case j.ForEach.Input != "" && !slices.Contains(j.ForEach.Values, value):
		return Problems{{
			Cause:  fmt.Sprintf("the job %s has no %s %s", quote(j.Key), input, quote(value)),
			Remedy: suggest(value, j.ForEach.Values[:min(len(j.ForEach.Values), 100)], "add it to the job's for_each"),
		}}
	}
	return CheckPartitionName(value)
}

// checkAddedTriggerPartition rejects an added trigger that does not belong to one partition of a job that fans out.
func (j *Job) checkAddedTriggerPartition(spec *TriggerSpec) error {
	switch input := j.ForEach.Input; {
	case j.EachNode:
		return Problems{{Cause: "the job " + quote(j.Key) + " has each_node, so its triggers must be in the file", Remedy: "add the trigger there"}}
	case input != "" && spec.Inputs[input] == "":
		return Problems{{
			Cause:  "the job " + quote(j.Key) + " has for_each, so an added trigger must be for one " + input,
			Remedy: "give it the input " + input + ", or add the trigger to the file",
		}}
	}
	return nil
}

// definePartitioning checks the job's partition keys, and declares the input that they name.
func (p *parser) definePartitioning(job *Job, k *jobKeys) {
	var used []*origin
	for _, name := range []string{"for_each", "partition_by", "each_node"} {
		if source := k.options.origin(name); source.isSet() && (name != "each_node" || job.EachNode) {
			used = append(used, source)
		}
	}
	if len(used) > 1 {
		p.report(used[1].field.Pos, fmt.Sprintf("a job cannot have both %s and %s", used[0].field.Key, used[1].field.Key), "keep one of the two")
	}
	input := job.PartitionInput()
	if input == "" || slices.Contains(job.Inputs, input) {
		return
	}
	switch {
	case job.PartitionBy != "":
		if !p.cfg.incomplete[job] {
			p.report(used[0].pos(), "partition_by names "+quote(input)+", which is not an input of this job", suggest(input, job.Inputs, "add it to the job's inputs"))
		}
	case slices.ContainsFunc(job.Inputs, func(other string) bool { return strings.EqualFold(other, input) }):
		p.report(used[0].pos(), "for_each names "+quote(input)+", and an input differs from it only in case", "spell both the same")
	default:
		job.Inputs = append(slices.Clip(job.Inputs), input)
	}
}

// checkPartitionedTriggers rejects a watch on a job that fans out. Only the leader watches, and each file is handled once.
func (p *parser) checkPartitionedTriggers(job *Job) {
	if job.FansOut() && len(job.Watches) > 0 {
		p.report(job.Watches[0].Pos, "a job with for_each or each_node cannot have a watch", "watch in another job, and give this job an after trigger")
	}
}

// forEachSetting is a map from one input's name to the list of its values.
type forEachSetting struct{ parsedValue[ForEach] }

func (s *forEachSetting) parse(p *parser, e entry) bool {
	if e.Value.Kind != data.Map {
		return p.reportWrongType(e, e.Value)
	}
	if len(e.Value.Fields) != 1 {
		p.report(e.Value.Pos, "for_each must name exactly one input", "give it "+e.hint)
		return false
	}
	field := &e.Value.Fields[0]
	if !data.IsVariableName(field.Key) {
		p.report(field.Pos, "the input "+quote(field.Key)+" is not a valid variable name", "use ASCII letters, digits and _, and do not start with a digit")
		return false
	}
	if len(field.Value.Items) > maxForEachValues {
		p.report(field.Pos, fmt.Sprintf("for_each can have at most %d values", maxForEachValues), "use partition_by, and add a trigger for each value through the API")
		return false
	}
	var list nonEmptyListSetting
	ok := list.parse(p, entry{field, "a list of values, such as [acme, globex]"})
	seen := map[string]bool{}
	ok = list.all(func(item *data.Value, value string) bool {
		switch problem, invalid := partitionNameProblem(value); {
		case invalid:
			p.report(item.Pos, problem.Cause, problem.Remedy)
		case seen[value]:
			p.report(item.Pos, "for_each has the value "+quote(value)+" twice", "remove one of the two")
		default:
			seen[value] = true
			return true
		}
		return false
	}) && ok
	s.value = ForEach{Input: field.Key, Values: list.get()}
	return ok
}

func (*forEachSetting) schema(ctx schemaContext) *data.EditorSchema {
	return &data.EditorSchema{Type: []string{"object"}, Additional: (&nonEmptyListSetting{}).schema(ctx)}
}

func formatForEach(f ForEach) string {
	if f.Input == "" {
		return ""
	}
	values := slices.Clone(f.Values)
	for i, value := range values {
		if strings.ContainsAny(value, `,[]{}" `) {
			values[i] = strconv.Quote(value)
		}
	}
	return "{" + f.Input + ": " + formatSet(values) + "}"
}
