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
	dataLimitCause  = "this data is past the limit of 1 MiB for a job"
	dataLimitRemedy = "put it in a file, and give the job its path"
)

// dataSetting is a map for a plugin, which only the plugin's schema can judge.
type dataSetting struct {
	origin
	value *data.Value
}

func (d *dataSetting) parse(p *parser, e entry) bool {
	if e.Value.Kind == data.Map {
		d.value = e.Value
		p.summarise(d.value)
	}
	return p.expectMap(e, e.Value)
}

// execSetting is text for the exec plugin, in which references are resolved.
type execSetting struct {
	origin
	value *data.Value
}

func (a *execSetting) parse(p *parser, e entry) bool {
	if !isScalar(e.Value) || strings.TrimSpace(e.Value.Text) == "" {
		return p.reportWrongType(e, e.Value)
	}
	if p.expectStraightQuotes(e.Value) {
		a.value = asText(e.Value)
	}
	return a.value != nil
}

// asText keeps a scalar from being read as a number, a boolean or null.
func asText(v *data.Value) *data.Value {
	return &data.Value{Kind: data.Quoted, Text: v.Text, Pos: v.Pos}
}

// parseWord is asText for an item of a command or the value of a variable.
func (p *parser) parseWord(e entry, v *data.Value) (*data.Value, bool) {
	if v.Kind == data.List || v.Kind == data.Map {
		return nil, p.reportWrongType(entry{e.Field, "text there, in quotes if it holds brackets or a colon"}, v)
	}
	p.warnOfCurlyQuotes(v)
	return asText(v), true
}

// commandSetting is a line for the shell, or a program and its arguments.
type commandSetting struct{ execSetting }

func (c *commandSetting) parse(p *parser, e entry) bool {
	if len(e.Value.Items) == 0 {
		return c.execSetting.parse(p, e)
	}
	words, ok := make([]*data.Value, len(e.Value.Items)), true
	for i, item := range e.Value.Items {
		var fits bool
		words[i], fits = p.parseWord(e, item)
		ok = ok && fits
	}
	if ok {
		c.value = &data.Value{Kind: data.List, Items: words, Pos: e.Value.Pos}
	}
	return ok
}

// stdinSetting is a command's standard input. Unlike an argument, it may be blank.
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
	fields, ok := make([]data.Field, len(e.Value.Fields)), true
	for i, f := range e.Value.Fields {
		if f.Key == "" || strings.ContainsAny(f.Key, "=\x00") {
			p.report(f.Pos, quote(f.Key)+" is not the name of a variable", "write NAME: value")
			ok = false
		}
		value, fits := p.parseWord(e, f.Value)
		fields[i], ok = data.Field{Key: f.Key, Pos: f.Pos, Value: value}, ok && fits
	}
	if ok {
		v.value = &data.Value{Kind: data.Map, Fields: fields, Pos: e.Value.Pos}
	}
	return ok
}

// checkVariables refuses the keys of exec's data that cannot reach a command as SIDEREAL_DATA_<KEY>.
func (p *parser) checkVariables(v *data.Value) {
	if v == nil {
		return
	}
	keyOf := map[string]string{}
	for _, f := range v.Fields {
		if slices.Contains(execKeys, f.Key) {
			continue
		}
		upper := dataVariable(f.Key)
		if refs, _ := data.Refs(f.Key); len(refs) > 0 && inFile(f.Pos) {
			continue // Reported as that.
		}
		if f.Key == "" || !data.IsVariableName("_"+keySeparators.Replace(f.Key)) {
			p.report(f.Pos, "the data key "+quote(f.Key)+" cannot name a variable for the command", "use ASCII letters, digits and _")
		} else if other, taken := keyOf[upper]; taken {
			p.report(f.Pos, fmt.Sprintf("the data keys %s and %s would both be %s", quote(other), quote(f.Key), upper), "rename one")
		}
		keyOf[upper] = f.Key
	}
}

// summary is what one walk learns of a value.
type summary struct {
	digest       digest
	size         int  // About that of its JSON.
	hasReference bool // It holds a reference.
}

// summarise walks v, checking its references and noting its secrets.
func (p *parser) summarise(v *data.Value) summary {
	if v == nil || v.Kind == data.Map && len(v.Fields) == 0 {
		return summary{digest: newDigest(), size: len("{}")}
	}
	if known, ok := p.summaries[v]; ok {
		return known
	}
	s := summary{digest: newDigest().number(uint64(kindOf(v))), size: len(`""`)}
	if v.Typed {
		s.digest = s.digest.flags(true)
	}
	switch v.Kind {
	case data.Null:
		s.digest = s.digest.text(v.Text)
	case data.Plain, data.Quoted:
		s.digest, s.size = s.digest.number(uint64(p.digestText(v))), len(v.Text)
		if v.Kind == data.Quoted {
			s.size += len(`""`)
		}
		refs, _ := p.collectReferences(v)
		s.hasReference = len(refs) > 0
		p.warnOfCurlyQuotes(v)
	case data.List:
		for _, item := range v.Items {
			inner := p.summarise(item)
			s.digest, s.size = s.digest.number(uint64(inner.digest)), s.size+inner.size+len(",")
			s.hasReference = s.hasReference || inner.hasReference
		}
	case data.Map:
		var fields unorderedDigest
		for _, f := range v.Fields {
			if refs, _ := data.Refs(f.Key); len(refs) > 0 && inFile(f.Pos) {
				p.report(f.Pos, "a key takes no reference", "write it out; only values are resolved")
			}
			inner := p.summarise(f.Value)
			fields.add(inner.digest.text(f.Key))
			s.size += len(f.Key) + len(`"":,`) + inner.size
			s.hasReference = s.hasReference || inner.hasReference
		}
		s.digest = s.digest.number(uint64(fields))
	}
	// Aliases, defaults and triggers share values. Only small ones are walked again.
	if s.size > maxUncachedSize {
		p.summaries[v] = s
	}
	return s
}

// kindOf ignores quotes where they cannot change a value's type.
func kindOf(v *data.Value) data.Kind {
	if v.Kind != data.Plain || strings.IndexAny(v.Text, "0123456789+-.") == 0 {
		return v.Kind
	}
	if len(v.Text) <= len("false") {
		switch strings.ToLower(v.Text) {
		case "true", "false", "yes", "no", "on", "off":
			return data.Plain
		}
	}
	return data.Quoted
}

// inFile is false for a part of a job or trigger that is added at run time.
func inFile(pos data.Position) bool { return pos.Line > 0 }
