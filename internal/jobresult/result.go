// Package jobresult validates a run's results. The plugin host and the SDK apply the same rules.
package jobresult

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limit is the maximum total size of a run's result names and values, in bytes.
const Limit = 64 << 10

// SkipName is not a result's name. In a result file, it says whether the run had nothing to do.
const SkipName = "skip"

// ErrTooLarge is the error for results over Limit.
var ErrTooLarge = errors.New("the results are over the limit of 64 KiB; write large data to a file, and pass its path")

var validName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Set holds valid results. The zero Set is empty.
type Set struct {
	values map[string]string
	size   int
}

// Put adds or replaces a result. If it returns an error, it has changed nothing. The error quotes neither a value nor
// an invalid name, because they may be part of a secret.
func (s *Set) Put(name, value string) error {
	size := s.size + len(name) + len(value)
	if old, replaces := s.values[name]; replaces {
		size -= len(name) + len(old)
	}
	switch {
	case !validName.MatchString(name):
		return errors.New("a result's name must have only letters, digits and _, and must not start with a digit")
	case name == SkipName:
		return errors.New(`a result cannot be named "skip"; choose another name`)
	case size > Limit:
		return ErrTooLarge
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return fmt.Errorf("the result %s is not UTF-8 text, or has a NUL byte; encode it, for example as base64", name)
	}
	if s.values == nil {
		s.values = map[string]string{}
	}
	s.values[name] = value
	s.size = size
	return nil
}

// Values returns a copy of the results, or nil if there are none.
func (s *Set) Values() map[string]string { return maps.Clone(s.values) }

// Check returns an error unless all the results are valid and within Limit.
func Check(results map[string]string) error {
	if len(results) == 0 {
		return nil // Most runs have none, and sorting allocates even then.
	}
	var set Set
	for _, name := range slices.Sorted(maps.Keys(results)) {
		if err := set.Put(name, results[name]); err != nil {
			return err
		}
	}
	return nil
}
