package holidays

// A RefusedError means that a place exists, but its holidays cannot be computed.
// An unknown code gives a different error.
type RefusedError struct{ Cause, Remedy string }

// Error returns "cause; remedy".
func (e *RefusedError) Error() string { return e.Cause + "; " + e.Remedy }

// refusalReasons says why each refused place has no rules.
var refusalReasons = map[string]string{
	"AR":     "Argentina's government decrees extra days off each year",
	"AU-VIC": "Victoria's holiday before the AFL Grand Final follows each year's football schedule",
	"AU-WA":  "Western Australia's governor proclaims the date of the King's Birthday each year",
	"BJ":     "Benin's Islamic holidays depend on the sighting of the moon",
	"KE":     "Kenya's government announces Idd-ul-Fitr and other holidays each year",
	"MW":     "Malawi's Eid al-Fitr holiday depends on the sighting of the moon",
	"RU":     "Russia's government moves days off by decree each year",
	"TH":     "Thailand's government announces the Buddhist holidays and extra days off each year",
	"UA":     "Ukraine's days off for holidays are suspended for as long as martial law lasts",
}
