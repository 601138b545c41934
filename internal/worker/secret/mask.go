package secret

import (
	"maps"
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/input"
	"github.com/sidereal-scheduler/sidereal/engine/event"
)

// Mask returns output or an error with every known or likely secret masked.
func (k *Keeper) Mask(text string) string { return k.mask(text, maskInOutput) }

// MaskDeclared masks only the values that the config declares to be secrets. It
// is for data such as a state, which a wrong guess would corrupt.
func (k *Keeper) MaskDeclared(text string) string { return k.mask(text, maskEverywhere) }

// MaskNote is like Mask, but also masks the password of any URL in the text. It is for a note that a person has typed.
func (k *Keeper) MaskNote(text string) string {
	masked := k.Mask(text)
	for _, password := range URLPasswords(text) {
		masked = strings.ReplaceAll(masked, password, Mask)
	}
	return masked
}

// HoldsReference reports whether text holds the value of an env or file
// reference. Such text must not be stored.
func (k *Keeper) HoldsReference(text string) bool {
	p := k.registry.patterns.Load()
	return p != nil && p.contains(text, neverStore)
}

func (k *Keeper) mask(text string, minProtection protection) string {
	p := k.registry.patterns.Load()
	if p == nil || !p.contains(text, minProtection) {
		return text
	}
	masked, _ := p.appendMasked(nil, heldBack{text: text}, minProtection, false)
	return string(masked)
}

// Stream masks text that arrives in chunks, even if a secret spans several.
// A returned slice is valid until the next call. The zero Stream is ready.
type Stream struct {
	held heldBack
	out  []byte
}

// Write returns the masked text, except for an end that may be the start of a secret.
func (s *Stream) Write(k *Keeper, chunk []byte) []byte { return s.mask(k, chunk, true) }

// Flush ends the stream, and returns what was held back.
func (s *Stream) Flush(k *Keeper) []byte { return s.mask(k, nil, false) }

func (s *Stream) mask(k *Keeper, chunk []byte, more bool) []byte {
	p := k.registry.patterns.Load()
	if p == nil {
		return chunk
	}
	s.held.text += string(chunk)
	s.out, s.held = p.appendMasked(s.out[:0], s.held, maskInOutput, more)
	return s.out
}

// MaskEvent masks the text in an event that comes from a job, a caller or an error. It reports whether it changed
// anything. It replaces the event's inputs, and does not modify them in place.
func (k *Keeper) MaskEvent(e *event.Event) (changed bool) {
	if k.registry.patterns.Load() == nil {
		return false
	}
	replace := func(text *string, masked string) {
		changed = changed || masked != *text
		*text = masked
	}
	replace(&e.Note, k.MaskDeclared(e.Note))
	for _, text := range [...]*string{&e.Error, &e.Line, &e.Output, &e.Key} {
		replace(text, k.Mask(*text))
	}
	cloned := false
	for name, value := range e.Inputs {
		masked := input.Mask(value, k.Mask)
		if masked == value {
			continue
		}
		if !cloned {
			e.Inputs = maps.Clone(e.Inputs)
			cloned = true
		}
		e.Inputs[name] = masked
	}
	return changed || cloned
}

// Sink passes events on after calling MaskEvent on them.
func (k *Keeper) Sink(next event.Sink) event.Sink { return maskingSink{k, next} }

type maskingSink struct {
	keeper *Keeper
	next   event.Sink
}

func (s maskingSink) Publish(events ...event.Event) {
	copied := false
	for i := range events {
		masked := events[i]
		if !s.keeper.MaskEvent(&masked) {
			continue
		}
		if !copied { // The slice is the caller's.
			events = slices.Clone(events)
			copied = true
		}
		events[i] = masked
	}
	s.next.Publish(events...)
}
