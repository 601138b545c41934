package data

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// RefKind says where a reference's value comes from.
type RefKind string

// The kinds of reference.
const (
	RefEnv   RefKind = "env"
	RefFile  RefKind = "file"
	RefRun   RefKind = "run"
	RefInput RefKind = "input"
	RefEvent RefKind = "event"
	RefAfter RefKind = "after"
)

// Ref is one ${kind:name} in a text.
type Ref struct {
	Kind RefKind
	// Name is a variable, a path, an input, a field of the run or the event, or a result as JOB.NAME.
	Name       string
	Default    string
	HasDefault bool
}

// String returns the reference as it was typed.
func (r Ref) String() string {
	if r.HasDefault {
		return "${" + string(r.Kind) + ":" + r.Name + ":-" + r.Default + "}"
	}
	return "${" + string(r.Kind) + ":" + r.Name + "}"
}

// RunFields lists the names that ${run:FIELD} takes.
func RunFields() []string {
	return []string{"run", "job", "partition", "trigger", "scheduled_at", "started_at", "attempt", "node", "file"}
}

// EventFields lists the names that ${event:FIELD} takes.
func EventFields() []string {
	return []string{
		"time", "level", "event", "summary", "job", "partition", "trigger", "run", "scheduled_at", "attempt", "node", "plugin", "reason", "error",
		"count", "took_ms", "retry_in_ms", "output", "inputs", "key", "alert_key", "since", "reminder", "jobs", "partitions",
	}
}

// IsSecret reports whether the value comes from the scheduler's machine, and not from the run.
func (r Ref) IsSecret() bool { return r.Kind == RefEnv || r.Kind == RefFile }

// Result splits the name of an after reference. A job's name can contain dots, and a result's name cannot.
func (r Ref) Result() (job, name string) {
	dot := strings.LastIndexByte(r.Name, '.')
	return r.Name[:max(dot, 0)], r.Name[dot+1:]
}

// IsVariableName reports whether name is a valid environment variable name in every shell.
func IsVariableName(name string) bool {
	for i, c := range []byte(name) {
		if c != '_' && !isLetter(c) && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

const escapeRemedy = "write $${ for a literal ${"

var (
	refOpening = regexp.MustCompile(`^\$\{([A-Za-z]+):`)
	// shellOperand matches what follows the colon in a shell's own ${name:...} syntax: an operator or an offset.
	shellOperand = regexp.MustCompile(`^( *[-=?+(#]| *\$[^{]|\$\{#| *\d+ *[:}]|\w*:[\w$(])`)
	dottedName   = regexp.MustCompile(`^[\w/-]+\.[A-Za-z_]`)
)

// Refs lists the references in a text. Its error is a Problem with no position.
func Refs(text string) ([]Ref, error) {
	var refs []Ref
	_, err := Expand(text, func(r Ref) (string, error) {
		refs = append(refs, r)
		return "", nil
	})
	if err != nil {
		return nil, err
	}
	return refs, nil
}

// Expand replaces each reference with its value, and $${ with ${. Values are not scanned.
func Expand(text string, resolve func(Ref) (string, error)) (string, error) {
	return expand(text, func(_ string, ref Ref) (string, error) { return resolve(ref) })
}

// expand is like Expand, but also gives resolve the result so far.
func expand(text string, resolve func(before string, ref Ref) (string, error)) (string, error) {
	var out strings.Builder
	for {
		i := strings.Index(text, "${")
		if i < 0 {
			break
		}
		out.WriteString(text[:i])
		if i > 0 && text[i-1] == '$' {
			out.WriteByte('{')
			text = text[i+2:]
			continue
		}
		ref, length, err := parseRef(text[i:])
		if err != nil {
			return "", err
		}
		value := "${"
		if length > 0 {
			value, err = resolve(out.String(), ref)
			if err != nil {
				return "", err
			}
		}
		out.WriteString(value)
		text = text[i+max(length, 2):]
	}
	if out.Len() == 0 {
		return text, nil
	}
	return out.String() + text, nil
}

// parseRef parses the reference at the start of text. The length is 0 if the ${ is shell syntax
// and not a reference.
func parseRef(text string) (ref Ref, length int, err error) {
	if ref, length := parseSimpleRef(text); length > 0 {
		return ref, length, ref.check()
	}
	opening := refOpening.FindStringSubmatch(text)
	if opening == nil {
		return Ref{}, 0, nil
	}
	word := opening[1]
	rest := text[len(opening[0]):]
	kinds := []string{"env", "file", "run", "input", "event"}
	// A shell's ${later:n} is not a misspelling of after, because it has no JOB.NAME.
	if word == string(RefAfter) || dottedName.MatchString(rest) {
		kinds = append(kinds, string(RefAfter))
	}
	kind, near := Nearest(word, kinds)
	if !near || shellOperand.MatchString(rest) {
		return Ref{}, 0, nil
	}
	body, _, closed := strings.Cut(rest, "}")
	switch {
	case kind != word:
		return Ref{}, 0, Problem{Cause: fmt.Sprintf("unknown kind of reference %q", word), Remedy: fmt.Sprintf("did you mean %q? If not, %s", kind, escapeRemedy)}
	case !closed:
		return Ref{}, 0, Problem{Cause: "the reference " + opening[0] + " is not closed", Remedy: "end it with }, or " + escapeRemedy}
	case strings.Contains(body, "${"):
		return Ref{}, 0, Problem{Cause: "the reference " + opening[0] + " contains another ${", Remedy: "references cannot be nested, so write its name and default as plain text"}
	}
	ref.Kind = RefKind(kind)
	ref.Name, ref.Default, ref.HasDefault = strings.Cut(body, ":-")
	return ref, len(opening[0]) + len(body) + 1, ref.check()
}

// parseSimpleRef parses the most common references, whose kind is spelled correctly and whose name is one word. Each
// run parses its references again, so this avoids the regular expressions. The length is 0 for any other text.
func parseSimpleRef(text string) (ref Ref, length int) {
	const maxLength = 100 // This keeps the search for a brace short in a text with many ${.
	body, _, closed := strings.Cut(text[len("${"):min(len(text), maxLength)], "}")
	kind, name, _ := strings.Cut(body, ":")
	ref = Ref{Kind: RefKind(kind), Name: name}
	if !closed || !IsVariableName(name) || ref.Kind != RefEnv && ref.Kind != RefInput && ref.Kind != RefRun {
		return Ref{}, 0
	}
	return ref, len("${") + len(body) + len("}")
}

func (r Ref) check() error {
	switch {
	case r.HasDefault && r.Kind != RefEnv && r.Kind != RefAfter:
		return Problem{Cause: fmt.Sprintf("${%s:…} cannot have a default", r.Kind), Remedy: "remove the :- and what follows it"}
	case r.Kind == RefEnv && !IsVariableName(r.Name):
		return Problem{Cause: quote(r.Name) + " is not a valid variable name", Remedy: "write ${env:NAME} or ${env:NAME:-default}, with letters, digits and _ in the name"}
	case r.Kind == RefFile && (r.Name == "" || r.Name != strings.TrimSpace(r.Name)):
		return Problem{Cause: quote(r.Name) + " is not a path", Remedy: "write ${file:PATH}, with no space around the path"}
	case r.Kind == RefRun && !slices.Contains(RunFields(), r.Name):
		return Problem{Cause: "a run has no field " + quote(r.Name), Remedy: suggest(r.Name, RunFields())}
	case r.Kind == RefEvent && !slices.Contains(EventFields(), r.Name):
		return Problem{Cause: "an event has no field " + quote(r.Name), Remedy: suggest(r.Name, EventFields())}
	case r.Kind == RefInput && !IsVariableName(r.Name):
		return Problem{Cause: quote(r.Name) + " is not a valid input name", Remedy: "write ${input:NAME}, with letters, digits and _ in the name"}
	case r.Kind == RefAfter:
		if job, name := r.Result(); job == "" || !IsVariableName(name) {
			return Problem{Cause: quote(r.Name) + " does not name a job and a result", Remedy: "write ${after:JOB.NAME}, with letters, digits and _ in the result's name"}
		}
	}
	return nil
}

// hasReference reports whether v contains a reference. A malformed reference counts, and Refs reports it.
func (v *Value) hasReference() bool {
	if v == nil {
		return false
	}
	refs, err := Refs(v.Text)
	return len(refs) > 0 || err != nil ||
		slices.ContainsFunc(v.Items, (*Value).hasReference) ||
		slices.ContainsFunc(v.Fields, func(f Field) bool { return f.Value.hasReference() })
}
