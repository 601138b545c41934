package config

import (
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// summary holds the facts that summarise computes about a value.
type summary struct {
	digest       digest
	size         int // The approximate size as JSON.
	hasReference bool
}

// summarise computes the summary of v. It also validates the references in v and records its secrets.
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
		s.digest = s.digest.number(uint64(p.digestText(v)))
		s.size = len(v.Text)
		if v.Kind == data.Quoted {
			s.size += len(`""`)
		}
		refs, _ := p.collectReferences(v)
		s.hasReference = len(refs) > 0 || p.varReferences[v.Pos] != ""
		p.warnOfCurlyQuotes(v)
	case data.List:
		for _, item := range v.Items {
			inner := p.summarise(item)
			s.digest = s.digest.number(uint64(inner.digest))
			s.size += inner.size + len(",")
			s.hasReference = s.hasReference || inner.hasReference
		}
	case data.Map:
		var fields unorderedDigest
		for _, f := range v.Fields {
			if refs, _ := data.Refs(f.Key); len(refs) > 0 && inFile(f.Pos) {
				p.report(f.Pos, "a key cannot contain a reference", "use literal text; references work only in values")
			}
			inner := p.summarise(f.Value)
			fields.add(inner.digest.text(f.Key))
			s.size += len(f.Key) + len(`"":,`) + inner.size
			s.hasReference = s.hasReference || inner.hasReference
		}
		s.digest = s.digest.number(uint64(fields))
	}
	// Aliases, defaults and triggers share values, so cache the large ones.
	if s.size > maxUncachedSize {
		p.summaries[v] = s
	}
	return s
}

// kindOf returns the kind to hash. Unquoted text that can only be a string counts as quoted, so that
// adding quotes to it does not change the digest.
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
