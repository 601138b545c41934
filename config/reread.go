package config

import "slices"

// Reread reads the YAML files at path, and the ICS files that previous names. It
// does not parse them, so it is a cheap way to look for a change. previous may be nil.
func Reread(path string, previous *Source) *Source {
	if previous == nil {
		return readSource(path, false, nil)
	}
	src := readSource(path, false, previous.Files)
	for _, f := range previous.ICS {
		src.ICS = append(src.ICS, src.readICS(f.Name))
	}
	return src
}

// Paths lists the files that Reread would read.
func Paths(path string, previous *Source) []string {
	paths, err := yamlFiles(path)
	if err != nil {
		paths = append(paths, path)
	}
	if previous != nil {
		for _, f := range previous.ICS {
			paths = append(paths, absolute(previous.dir(), f.Name))
		}
	}
	return paths
}

// ReadFailed reports whether any of the files could not be read. s may be nil.
func (s *Source) ReadFailed() bool {
	failed := func(f File) bool { return f.Cause != "" }
	return s != nil && (slices.ContainsFunc(s.Files, failed) || slices.ContainsFunc(s.ICS, failed))
}
