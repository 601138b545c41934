package config

import (
	"slices"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

const (
	// signKey is the key of an http job's data that holds one signing key or a list of them.
	signKey = "sign"
	// maskedKey is shown in place of a literal signing key.
	maskedKey = "***"
)

// MaskSigningKeys returns a plugin's data with each literal signing key replaced. It keeps references, which only
// name a secret. It returns v itself if there is nothing to replace.
func MaskSigningKeys(plugin string, v *data.Value) *data.Value {
	sign := v.Get(signKey)
	if plugin != httpPlugin || !HasLiteralSigningKey(sign) {
		return v
	}
	masked := *v
	masked.Fields = slices.Clone(v.Fields)
	for i := range masked.Fields {
		if masked.Fields[i].Key == signKey {
			masked.Fields[i].Value = maskKeys(sign)
		}
	}
	return &masked
}

// HasLiteralSigningKey reports whether the value of sign, which may be nil, has a key that is not a reference.
func HasLiteralSigningKey(sign *data.Value) bool {
	return slices.ContainsFunc(signingKeys(sign), isLiteralKey)
}

func maskKeys(v *data.Value) *data.Value {
	if isLiteralKey(v) {
		return quoted(maskedKey)
	}
	masked := *v
	masked.Items = nil
	for _, item := range v.Items {
		masked.Items = append(masked.Items, maskKeys(item))
	}
	return &masked
}

// signingKeys returns the items of a list, or else the value itself. sign may be nil.
func signingKeys(sign *data.Value) []*data.Value {
	switch {
	case sign == nil:
		return nil
	case sign.Kind == data.List:
		return sign.Items
	}
	return []*data.Value{sign}
}

func isLiteralKey(v *data.Value) bool {
	_, ref := findRef(v, anyRef)
	return isScalar(v) && ref == nil
}

// checkMaskedKeys reports a signing key that was copied from a masked reply.
func (p *parser) checkMaskedKeys(job *Job, v *data.Value) {
	if job.Plugin != httpPlugin {
		return
	}
	for _, key := range signingKeys(v.Get(signKey)) {
		if key.Text == maskedKey {
			p.report(key.Pos, "sign is "+maskedKey+", which is how a key is shown when it is masked", "give the key itself")
		}
	}
}
