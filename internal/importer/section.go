package importer

import "slices"

// setting is a key and its value, from a line of an INI file, a unit file or a list of labels.
type setting struct {
	key, value string
	line       int
	// used is set once the setting has been converted or reported.
	used bool
}

// section is a list of settings in file order. It tracks which were used, so that the rest can be reported.
type section struct {
	line     int
	settings []*setting
}

func (s *section) add(key, value string, line int) {
	s.settings = append(s.settings, &setting{key: key, value: value, line: line})
}

// all returns the settings that have one of the keys.
func (s *section) all(keys ...string) (found []*setting) {
	for _, candidate := range s.settings {
		if slices.Contains(keys, candidate.key) {
			candidate.used = true
			found = append(found, candidate)
		}
	}
	return found
}

// last returns the last setting that has one of the keys. If there is none, it returns a setting
// with no key and no value, at the section's line.
func (s *section) last(keys ...string) *setting {
	if found := s.all(keys...); len(found) > 0 {
		return found[len(found)-1]
	}
	return &setting{line: s.line}
}

// list is like all, for a key whose empty value removes the values before it.
func (s *section) list(keys ...string) []*setting {
	found := s.all(keys...)
	for i, candidate := range slices.Backward(found) {
		if candidate.value == "" {
			return found[i+1:]
		}
	}
	return found
}

func (s *section) unused() []*setting {
	return slices.DeleteFunc(slices.Clone(s.settings), func(candidate *setting) bool { return candidate.used })
}

func (s *setting) missing() bool { return s.key == "" }
