package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// execPlugin is the plugin that command, env, dir, user, shell and stdin are short for.
const execPlugin = "exec"

const (
	maxDataSize     = 1 << 20
	dataLimitCause  = "this data exceeds the limit of 1 MiB for a job"
	dataLimitRemedy = "put it in a file, and give the job its path"
)

// dataSetting is a map for a plugin. The plugin's schema validates it later.
type dataSetting struct{ parsedValue[*data.Value] }

func (d *dataSetting) parse(p *parser, e entry) bool {
	if e.Value.Kind == data.Map {
		d.value = e.Value
		p.summarise(d.value)
	}
	return p.expectMap(e, e.Value)
}

// execSetting is a short form for a key of the exec plugin's data. It may contain references.
type execSetting struct{ parsedValue[*data.Value] }

func (a *execSetting) parse(p *parser, e entry) bool {
	if !isScalar(e.Value) || strings.TrimSpace(e.Value.Text) == "" {
		return p.reportWrongType(e, e.Value)
	}
	if p.expectStraightQuotes(e.Value) {
		a.value = asText(e.Value)
	}
	return a.value != nil
}

// asText returns a copy of a scalar that is never converted to a number, a boolean or null.
func asText(v *data.Value) *data.Value {
	return &data.Value{Kind: data.Quoted, Text: v.Text, Pos: v.Pos}
}

// parseWord parses an item of a command list, or the value of a variable, as text.
func (p *parser) parseWord(e entry, v *data.Value) (*data.Value, bool) {
	if v.Kind == data.List || v.Kind == data.Map {
		return nil, p.reportWrongType(entry{e.Field, "text, in quotes if it contains brackets or a colon"}, v)
	}
	p.warnOfCurlyQuotes(v)
	return asText(v), true
}

// commandSetting is a shell command, or a list of a program and its arguments.
type commandSetting struct{ execSetting }

func (c *commandSetting) parse(p *parser, e entry) bool {
	if len(e.Value.Items) == 0 {
		return c.execSetting.parse(p, e)
	}
	words := make([]*data.Value, len(e.Value.Items))
	ok := true
	for i, item := range e.Value.Items {
		var valid bool
		words[i], valid = p.parseWord(e, item)
		ok = ok && valid
	}
	if ok {
		c.value = &data.Value{Kind: data.List, Items: words, Pos: e.Value.Pos}
	}
	return ok
}

// stdinSetting is a command's standard input. It may be blank.
type stdinSetting struct{ execSetting }

func (s *stdinSetting) parse(p *parser, e entry) bool {
	if !isScalar(e.Value) {
		return p.reportWrongType(e, e.Value)
	}
	s.value = asText(e.Value)
	return true
}

// envSetting is a command's variables.
type envSetting struct{ execSetting }

func (v *envSetting) parse(p *parser, e entry) bool {
	if len(e.Value.Fields) == 0 {
		return p.expectMap(e, e.Value)
	}
	fields := make([]data.Field, len(e.Value.Fields))
	ok := true
	for i, f := range e.Value.Fields {
		if f.Key == "" || strings.ContainsAny(f.Key, "=\x00") {
			p.report(f.Pos, quote(f.Key)+" is not a valid variable name", "write NAME: value")
			ok = false
		}
		value, valid := p.parseWord(e, f.Value)
		fields[i] = data.Field{Key: f.Key, Pos: f.Pos, Value: value}
		ok = ok && valid
	}
	if ok {
		v.value = &data.Value{Kind: data.Map, Fields: fields, Pos: e.Value.Pos}
	}
	return ok
}

// checkVariables reports the keys of a command's data that cannot be passed to it as SIDEREAL_DATA_<KEY>.
func (p *parser) checkVariables(job *Job, v *data.Value) {
	keyOf := map[string]string{}
	for _, f := range fieldsOf(v) {
		if slices.Contains(job.ownDataKeys(), f.Key) {
			continue
		}
		variable := dataVariable(f.Key)
		if refs, _ := data.Refs(f.Key); len(refs) > 0 && inFile(f.Pos) {
			continue // summarise reports a reference in a key.
		}
		if f.Key == "" || !data.IsVariableName("_"+keySeparators.Replace(f.Key)) {
			p.report(f.Pos, "the data key "+quote(f.Key)+" cannot be used in the name of an environment variable", "use ASCII letters, digits and _")
		} else if other, taken := keyOf[variable]; taken {
			p.report(f.Pos, fmt.Sprintf("the data keys %s and %s would both be %s", quote(other), quote(f.Key), variable), "rename one")
		}
		keyOf[variable] = f.Key
	}
}

// inFile reports whether pos is in a file. It is false for a job or trigger added at run time.
func inFile(pos data.Position) bool { return pos.Line > 0 }
