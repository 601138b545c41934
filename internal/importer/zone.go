package importer

import (
	"cmp"
	"fmt"
	"strconv"

	ical "github.com/arran4/golang-ical"

	"github.com/sidereal-scheduler/sidereal/schedule"
)

var wholeHours = lazyRegexp(`^GMT([+-]\d\d??)(:?00)?$`)

// ianaName translates the names that Java and Windows have for zones. It returns any other name unchanged.
func ianaName(id string) string {
	if found := wholeHours().FindStringSubmatch(id); found != nil {
		hours, _ := strconv.Atoi(found[1])
		return fmt.Sprintf("Etc/GMT%+d", -hours) // These names have their signs reversed.
	}
	if _, err := schedule.LoadZone(id); err == nil {
		return id
	}
	if zone := ical.WindowsTimezoneToIANA(id); zone != nil {
		return zone.String()
	}
	return cmp.Or(map[string]string{
		"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
		"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
		"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
		"ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", //nolint:misspell // Java's name.
		"MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
		"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal",
		"VST": "Asia/Ho_Chi_Minh",
		// These zones have a fixed offset that is not a whole number of hours.
		"GMT+03:30": "Asia/Tehran", "GMT+04:30": "Asia/Kabul", "GMT+05:30": "Asia/Kolkata", "GMT+5:30": "Asia/Kolkata",
		"GMT+05:45": "Asia/Kathmandu", "GMT+06:30": "Asia/Yangon", "GMT+08:45": "Australia/Eucla",
		"GMT+09:30": "Australia/Darwin", "GMT-09:30": "Pacific/Marquesas",
	}[id], id)
}
