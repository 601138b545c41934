package holidays

import (
	"slices"
	"time"
)

// australia returns the country and its states and territories.
func australia() map[string]place {
	national := allObserved(weekendToWorkday,
		newYear, goodFriday, easterMonday, christmas, boxingDay,
		fixed(time.January, 26),        // Australia Day
		once(2022, time.September, 22), // Day of Mourning for Elizabeth II
	)
	national = append(national, anzacDay)
	state := func(name string, own ...rule) place { return publicHolidays(name, national, own) }
	kingsBirthday := nth(2, time.Monday, time.June)
	labourDay := nth(1, time.Monday, time.October)
	mondayAfterAnzacDay := anzacDay.plus(1).onlyOn(time.Monday)

	return map[string]place{
		"AU": sharedHolidays("Australia", "states and territories", national),
		"AU-ACT": state("the Australian Capital Territory", holySaturday, easter, mondayAfterAnzacDay, kingsBirthday, labourDay,
			nth(2, time.Monday, time.March),                        // Canberra Day
			onOrAfter(time.Monday, time.May, 27),                   // Reconciliation Day
			once(2020, time.April, 27), once(2026, time.April, 27), // For Anzac Day
		),
		"AU-NSW": state("New South Wales", holySaturday, easter, kingsBirthday, labourDay,
			once(2026, time.April, 27), once(2027, time.April, 26), // For Anzac Day
		),
		"AU-NT": state("the Northern Territory", holySaturday, easter.since(2024), mondayAfterAnzacDay, kingsBirthday,
			nth(1, time.Monday, time.May),    // May Day
			nth(1, time.Monday, time.August), // Picnic Day
		),
		"AU-QLD": sharedHolidays("Queensland", "districts", national, []rule{
			holySaturday, easter, mondayAfterAnzacDay,
			nth(1, time.Monday, time.May),     // Labour Day
			nth(1, time.Monday, time.October), // King's Birthday
		}),
		"AU-SA": state("South Australia", holySaturday, easter.since(2024), mondayAfterAnzacDay.through(2023), kingsBirthday, labourDay,
			nth(2, time.Monday, time.March), // Adelaide Cup Day
		),
		"AU-TAS": sharedHolidays("Tasmania", "districts", national, []rule{
			kingsBirthday,
			nth(2, time.Monday, time.March), // Eight Hours Day
		}),
	}
}

// germany returns the country and its states.
func germany() map[string]place {
	national := []rule{
		newYear, goodFriday, easterMonday, mayDay, ascension, whitMonday, christmas, boxingDay,
		fixed(time.October, 3), // German Unity Day
	}
	state := func(name string, own ...rule) place { return publicHolidays(name, national, own) }

	return map[string]place{
		"DE":    sharedHolidays("Germany", "states", national),
		"DE-BB": state("Brandenburg", easter, pentecost, reformationDay),
		"DE-BE": state("Berlin", womensDay,
			once(2020, time.May, 8), once(2025, time.May, 8), // End of the Second World War
			once(2028, time.June, 17), // Uprising of 1953
		),
		"DE-BW": state("Baden-Württemberg", epiphany, corpusChristi, allSaints),
		"DE-BY": sharedHolidays("Bavaria", "municipalities", national, []rule{epiphany, corpusChristi, allSaints}),
		"DE-HB": state("Bremen", reformationDay),
		"DE-HE": state("Hesse", corpusChristi),
		"DE-HH": state("Hamburg", reformationDay),
		"DE-MV": state("Mecklenburg-Western Pomerania", womensDay.since(2023), reformationDay),
		"DE-NI": state("Lower Saxony", reformationDay),
		"DE-NW": state("North Rhine-Westphalia", corpusChristi, allSaints),
		"DE-RP": state("Rhineland-Palatinate", corpusChristi, allSaints),
		"DE-SH": state("Schleswig-Holstein", reformationDay),
		"DE-SL": state("Saarland", corpusChristi, assumption, allSaints),
		"DE-SN": state("Saxony", reformationDay,
			onOrAfter(time.Wednesday, time.November, 16), // Day of Repentance and Prayer
		),
		"DE-ST": state("Saxony-Anhalt", epiphany, reformationDay),
		"DE-TH": state("Thuringia", reformationDay,
			fixed(time.September, 20), // Children's Day
		),
	}
}

// switzerland returns the country and its cantons.
func switzerland() map[string]place {
	national := []rule{
		newYear, ascension, christmas,
		fixed(time.August, 1), // National Day
	}
	canton := func(name string, own ...rule) place { return publicHolidays("the canton of "+name, national, own) }
	// A mixed canton has other holidays in its Catholic parts than in its Protestant ones.
	mixedCanton := func(name string) place {
		return sharedHolidays("the canton of "+name, "municipalities", national, []rule{goodFriday})
	}
	easterDays := []rule{goodFriday, easterMonday, whitMonday}
	catholicDays := []rule{corpusChristi, assumption, allSaints, immaculateConception}
	bothDays := slices.Concat(easterDays, catholicDays)
	// Some cantons drop 26 December where it would make three days of rest in a row.
	limitedBoxingDay := boxingDay.onlyOn(time.Sunday, time.Monday, time.Wednesday, time.Thursday, time.Friday)

	return map[string]place{
		"CH":    sharedHolidays("Switzerland", "cantons", national),
		"CH-AG": mixedCanton("Aargau"),
		"CH-AI": canton("Appenzell Innerrhoden", bothDays...).with(limitedBoxingDay),
		"CH-AR": canton("Appenzell Ausserrhoden", easterDays...).with(limitedBoxingDay),
		"CH-BE": canton("Bern", easterDays...).with(secondOfJanuary, boxingDay),
		"CH-BL": canton("Basel-Landschaft", easterDays...).with(mayDay, boxingDay),
		"CH-BS": canton("Basel-Stadt", easterDays...).with(mayDay, boxingDay),
		"CH-FR": mixedCanton("Fribourg"),
		"CH-GE": canton("Geneva", easterDays...).with(newYearsEve,
			nth(1, time.Sunday, time.September).plus(4), // Genevan Fast
		),
		"CH-GL": canton("Glarus", easterDays...).with(rule{date: naefelsProcession}, allSaints, boxingDay),
		"CH-GR": canton("Graubünden", easterDays...).with(boxingDay),
		"CH-JU": canton("Jura", easterDays...).with(secondOfJanuary, mayDay, corpusChristi, assumption, allSaints,
			fixed(time.June, 23), // Independence Day
		),
		"CH-LU": canton("Lucerne", bothDays...).with(secondOfJanuary, boxingDay),
		"CH-NE": mixedCanton("Neuchâtel").with(secondOfJanuary.onlyOn(time.Monday), mayDay, boxingDay.onlyOn(time.Monday),
			fixed(time.March, 1), // Republic Day
		),
		"CH-NW": canton("Nidwalden", catholicDays...).with(saintJoseph, goodFriday),
		"CH-OW": canton("Obwalden", catholicDays...).with(goodFriday,
			fixed(time.September, 25), // Saint Nicholas of Flüe
		),
		"CH-SG": canton("St. Gallen", easterDays...).with(allSaints, boxingDay),
		"CH-SH": canton("Schaffhausen", easterDays...).with(mayDay, boxingDay),
		"CH-SO": mixedCanton("Solothurn"),
		"CH-SZ": canton("Schwyz", bothDays...).with(epiphany, saintJoseph, boxingDay),
		"CH-TG": canton("Thurgau", easterDays...).with(secondOfJanuary, mayDay, boxingDay),
		"CH-TI": canton("Ticino", catholicDays...).with(epiphany, saintJoseph, easterMonday, mayDay, whitMonday, saintsPeterAndPaul, boxingDay),
		"CH-UR": canton("Uri", bothDays...).with(epiphany, saintJoseph, limitedBoxingDay),
		"CH-VD": canton("Vaud", easterDays...).with(secondOfJanuary,
			nth(3, time.Sunday, time.September).plus(1), // Federal Fast Monday
		),
		"CH-VS": canton("Valais", catholicDays...).with(saintJoseph),
		"CH-ZG": canton("Zug", catholicDays...).with(goodFriday),
		"CH-ZH": canton("Zurich", easterDays...).with(mayDay, boxingDay),
	}
}
