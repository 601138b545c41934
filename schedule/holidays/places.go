package holidays

import (
	"maps"
	"slices"
)

// firstYear is the first year for which the rules record changes of the law and one-off holidays.
const firstYear = 2020

// A place is a country or region whose holidays follow rules.
type place struct {
	description string
	rules       []rule
	// lastYear is the last year whose holidays are known, or 0 if the rules have no end.
	lastYear int
}

// places returns the accepted places by code.
func places() map[string]place {
	all := countries()
	maps.Copy(all, australia())
	maps.Copy(all, germany())
	maps.Copy(all, switzerland())
	return all
}

func publicHolidays(name string, rules ...[]rule) place {
	return place{description: "the public holidays of " + name, rules: slices.Concat(rules...)}
}

// sharedHolidays returns a country with only the holidays that all its regions share.
func sharedHolidays(name, parts string, rules ...[]rule) place {
	p := publicHolidays(name, rules...)
	p.description += " that all its " + parts + " share"
	return p
}

func (p place) with(rules ...rule) place {
	p.rules = slices.Concat(p.rules, rules)
	return p
}

func (p place) through(lastYear int) place {
	p.lastYear = lastYear
	return p
}

// days returns the holidays of a year as days of the year, in order.
func (p place) days(year int) []int {
	var days []int
	// The next year's first holiday can be observed on this year's last day.
	for _, day := range slices.Concat(datesOf(p.rules, year), datesOf(p.rules, year+1)) {
		if day.Year() == year {
			days = append(days, day.YearDay())
		}
	}
	slices.Sort(days)
	return slices.Compact(days)
}
