package config

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// collectReferences returns a scalar's references, and adds its secrets to the config's.
func (p *parser) collectReferences(v *data.Value) (refs []data.Ref, ok bool) {
	refs, err := data.Refs(v.Text)
	if err != nil {
		p.reportError(v.Pos, err)
	}
	for _, ref := range refs {
		if ref.IsSecret() {
			p.addSecret(ref)
		}
	}
	return refs, err == nil
}

func (p *parser) addSecret(ref data.Ref) {
	lastPart, known := p.secrets[ref]
	if !known {
		p.cfg.Secrets = append(p.cfg.Secrets, ref)
	}
	if p.part != nil && p.part != lastPart {
		p.part.secrets = append(p.part.secrets, ref)
	}
	p.secrets[ref] = p.part
}

// eachRef visits each reference in v, with the scalar that contains it.
func eachRef(v *data.Value, visit func(in *data.Value, ref data.Ref)) {
	if v == nil {
		return
	}
	refs, _ := data.Refs(v.Text)
	for _, ref := range refs {
		visit(v, ref)
	}
	for _, item := range v.Items {
		eachRef(item, visit)
	}
	for _, f := range v.Fields {
		eachRef(f.Value, visit)
	}
}

// findRef returns the first reference in v for which wanted is true, or nil.
func findRef(v *data.Value, wanted func(data.Ref) bool) (pos data.Position, found *data.Ref) {
	eachRef(v, func(in *data.Value, ref data.Ref) {
		if found == nil && wanted(ref) {
			pos = in.Pos
			found = &ref
		}
	})
	return pos, found
}

func anyRef(data.Ref) bool      { return true }
func isFromRun(r data.Ref) bool { return !r.IsSecret() }

// isUntrusted reports whether someone other than the file's author can choose the reference's
// value. That includes a trigger's name, because the API can add triggers, and a partition's name, which can be an input.
func isUntrusted(r data.Ref) bool {
	return r.Kind == data.RefInput || r.Kind == data.RefAfter || r.Kind == data.RefEvent ||
		r.Kind == data.RefRun && (r.Name == "trigger" || r.Name == "partition" || r.Name == "file")
}

// checkReferenceScope reports the references that have no value in this job's runs.
func (p *parser) checkReferenceScope(job *Job, v *data.Value) {
	if p.cfg.incomplete[job] {
		return
	}
	eachRef(v, func(in *data.Value, ref data.Ref) {
		switch {
		case p.tooManyProblems():
		case ref.Kind == data.RefInput && !slices.Contains(job.Inputs, ref.Name):
			p.reportError(in.Pos, job.unknownInput(ref.Name))
		case ref.Kind == data.RefEvent && job.Listener == nil:
			p.report(in.Pos, ref.String()+" can only be used in a listener", "use ${run:FIELD}, or move this under listeners")
		case ref.Kind == data.RefAfter:
			job.ReadsResults = true // checkResultReferences needs the job's triggers, so it runs later.
		}
	})
}
