package holidays

// A RefusedError is for a real place whose holidays no rule can give, as
// opposed to a code that names no known place.
type RefusedError struct{ Cause, Remedy string }

// Error gives "cause; remedy".
func (e *RefusedError) Error() string { return e.Cause + "; " + e.Remedy }

// Describe names the days that [New] returns for a place, in words that can
// follow "excludes". It returns "" for a place that New does not accept.
func Describe(place string) string {
	if _, err := New(place); err != nil {
		return ""
	}
	return "the public holidays of " + place
}
