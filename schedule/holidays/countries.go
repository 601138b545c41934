package holidays

import "time"

// countries returns the countries that have no regions here, by ISO 3166 code.
func countries() map[string]place {
	france := []rule{
		newYear, easterMonday, mayDay, victoryDay, ascension, whitMonday, assumption, allSaints, armisticeDay, christmas,
		fixed(time.July, 14), // National Day
	}
	autumnEquinox := japaneseEquinox(time.September, 23.2488)

	return map[string]place{
		"AT": publicHolidays("Austria", []rule{
			newYear, epiphany, easterMonday, mayDay, ascension, whitMonday, corpusChristi, assumption, allSaints,
			immaculateConception, christmas, boxingDay,
			fixed(time.October, 26), // National Day
		}),
		"BE": publicHolidays("Belgium", []rule{
			newYear, easterMonday, mayDay, ascension, whitMonday, assumption, allSaints, armisticeDay, christmas,
			fixed(time.July, 21), // National Day
		}),
		"BG": publicHolidays("Bulgaria", []rule{
			orthodoxGoodFriday, orthodoxHolySaturday, orthodoxEaster, orthodoxEasterMonday,
			once(2025, time.December, 31), once(2026, time.January, 2), // Adoption of the euro
		}, allObserved(weekendToWorkday,
			newYear, mayDay, christmasEve, christmas, boxingDay,
			fixed(time.March, 3),      // Liberation Day
			fixed(time.May, 6),        // Saint George's Day
			fixed(time.May, 24),       // Saints Cyril and Methodius
			fixed(time.September, 6),  // Unification Day
			fixed(time.September, 22), // Independence Day
		)),
		"BR": {description: "the national holidays of Brazil, without Carnival and Corpus Christi", rules: []rule{
			newYear, goodFriday, mayDay, allSouls, christmas,
			fixed(time.April, 21),                // Tiradentes
			fixed(time.September, 7),             // Independence Day
			fixed(time.October, 12),              // Our Lady of Aparecida
			fixed(time.November, 15),             // Republic Day
			fixed(time.November, 20).since(2024), // Black Consciousness Day
		}},
		"CA": {description: "the federal holidays of Canada (those of the Canada Labour Code), without provincial ones", rules: allObserved(weekendToWorkday,
			newYear, goodFriday, armisticeDay, christmas, boxingDay,
			onOrAfter(time.Monday, time.May, 18),  // Victoria Day
			fixed(time.July, 1),                   // Canada Day
			nth(1, time.Monday, time.September),   // Labour Day
			fixed(time.September, 30).since(2021), // Truth and Reconciliation
			nth(2, time.Monday, time.October),     // Thanksgiving
		)},
		"CY": publicHolidays("Cyprus", []rule{
			newYear, epiphany, cleanMonday, orthodoxGoodFriday, orthodoxEaster, orthodoxEasterMonday, mayDay,
			orthodoxWhitMonday, assumption, christmas, boxingDay,
			fixed(time.March, 25),   // Greek Independence Day
			fixed(time.April, 1),    // National Day
			fixed(time.October, 1),  // Independence Day
			fixed(time.October, 28), // Ochi Day
		}),
		"CZ": publicHolidays("Czechia", []rule{
			newYear, goodFriday, easterMonday, mayDay, victoryDay, christmasEve, christmas, boxingDay,
			fixed(time.July, 5),       // Saints Cyril and Methodius
			fixed(time.July, 6),       // Jan Hus Day
			fixed(time.September, 28), // Statehood Day
			fixed(time.October, 28),   // Independence Day
			fixed(time.November, 17),  // Freedom and Democracy Day
		}),
		"DK": publicHolidays("Denmark", []rule{
			newYear, maundyThursday, goodFriday, easter, easterMonday, ascension, pentecost, whitMonday, christmas, boxingDay,
			easter.plus(26).through(2023), // Great Prayer Day
		}),
		"ECB": {description: "the closing days of TARGET, the euro's payment system", rules: []rule{
			newYear, goodFriday, easterMonday, mayDay, christmas, boxingDay,
		}},
		"EE": publicHolidays("Estonia", []rule{
			newYear, goodFriday, easter, mayDay, pentecost, saintJohnsEve, saintJohn, christmasEve, christmas, boxingDay,
			fixed(time.February, 24), // Independence Day
			fixed(time.August, 20),   // Restoration of Independence
		}),
		"ES": sharedHolidays("Spain", "regions", []rule{
			newYear, epiphany, goodFriday, mayDay, assumption, allSaints, immaculateConception, christmas,
			fixed(time.October, 12), // National Day
			fixed(time.December, 6), // Constitution Day
		}),
		"FI": {description: "the public holidays of Finland, with Midsummer Eve and Christmas Eve", rules: []rule{
			newYear, epiphany, goodFriday, easter, easterMonday, mayDay, ascension, pentecost,
			nordicMidsummer.plus(-1), nordicMidsummer, nordicAllSaints, christmasEve, christmas, boxingDay,
			fixed(time.December, 6), // Independence Day
		}},
		"FR": sharedHolidays("France", "departments", france),
		"GB": {description: "the bank holidays of England and Wales", rules: allObserved(weekendToWorkday,
			newYear, goodFriday, easterMonday, christmas, boxingDay,
			nth(1, time.Monday, time.May).except(2020), once(2020, time.May, 8), // Early May
			lastMonday(time.May).except(2022), once(2022, time.June, 2), // Spring
			lastMonday(time.August),        // Summer
			once(2022, time.June, 3),       // Platinum Jubilee
			once(2022, time.September, 19), // Funeral of Elizabeth II
			once(2023, time.May, 8),        // Coronation of Charles III
		)},
		"GR": publicHolidays("Greece", []rule{
			newYear, epiphany, cleanMonday, orthodoxGoodFriday, orthodoxEasterMonday, orthodoxWhitMonday, assumption,
			christmas, boxingDay,
			mayDay.onlyIf(isWeekend), rule{date: greekLabourDay}.observed(sundayToWorkday),
			fixed(time.March, 25),   // Independence Day
			fixed(time.October, 28), // Ochi Day
		}),
		"HR": publicHolidays("Croatia", []rule{
			newYear, epiphany, easter, easterMonday, mayDay, corpusChristi, assumption, allSaints, christmas, boxingDay,
			fixed(time.May, 30),      // Statehood Day
			fixed(time.June, 22),     // Anti-Fascist Struggle Day
			fixed(time.August, 5),    // Victory Day
			fixed(time.November, 18), // Remembrance Day
		}),
		"HU": {description: "the public holidays of Hungary, without the bridge days that are swapped with Saturdays", rules: []rule{
			newYear, goodFriday, easter, easterMonday, mayDay, pentecost, whitMonday, allSaints, christmas, boxingDay,
			fixed(time.March, 15),   // Revolution of 1848
			fixed(time.August, 20),  // State Foundation Day
			fixed(time.October, 23), // Revolution of 1956
		}},
		"IE": publicHolidays("Ireland", []rule{
			newYear, rule{date: saintBrigidsDay}.since(2023), easterMonday, christmas, boxingDay,
			nth(1, time.Monday, time.May), nth(1, time.Monday, time.June), nth(1, time.Monday, time.August),
			lastMonday(time.October),
			fixed(time.March, 17),      // Saint Patrick's Day
			once(2022, time.March, 18), // Day of Remembrance and Recognition
		}),
		"IS": publicHolidays("Iceland", []rule{
			newYear, maundyThursday, goodFriday, easter, easterMonday, mayDay, ascension, pentecost, whitMonday,
			christmas, boxingDay,
			onOrAfter(time.Thursday, time.April, 19), // First Day of Summer
			fixed(time.June, 17),                     // National Day
			nth(1, time.Monday, time.August),         // Commerce Day
		}),
		"IT": publicHolidays("Italy", []rule{
			newYear, epiphany, easter, easterMonday, mayDay, assumption, allSaints, immaculateConception, christmas, boxingDay,
			fixed(time.April, 25),              // Liberation Day
			fixed(time.June, 2),                // Republic Day
			fixed(time.October, 4).since(2026), // Saint Francis
		}),
		"JP": publicHolidays("Japan", allObserved(sundayToWorkday,
			newYear, japaneseEquinox(time.March, 20.8431), autumnEquinox,
			nth(2, time.Monday, time.January),   // Coming of Age Day
			fixed(time.February, 11),            // Foundation Day
			fixed(time.February, 23),            // Emperor's Birthday
			fixed(time.April, 29),               // Showa Day
			fixed(time.May, 3),                  // Constitution Day
			fixed(time.May, 4),                  // Greenery Day
			fixed(time.May, 5),                  // Children's Day
			nth(3, time.Monday, time.September), // Respect for the Aged Day
			fixed(time.November, 3),             // Culture Day
			fixed(time.November, 23),            // Labour Thanksgiving Day
			// A day between two holidays is one too, which happens only before the autumn equinox.
			autumnEquinox.plus(-1).onlyOn(time.Tuesday),
			// Marine Day, Mountain Day and Sports Day were moved twice for the Olympic Games.
			nth(3, time.Monday, time.July).except(2020, 2021), once(2020, time.July, 23), once(2021, time.July, 22),
			fixed(time.August, 11).except(2020, 2021), once(2020, time.August, 10), once(2021, time.August, 8),
			nth(2, time.Monday, time.October).except(2020, 2021), once(2020, time.July, 24), once(2021, time.July, 23),
		)).through(lastEquinoxYear),
		"LT": publicHolidays("Lithuania", []rule{
			newYear, easter, easterMonday, mayDay, saintJohn, assumption, allSaints, allSouls, christmasEve, christmas, boxingDay,
			fixed(time.February, 16),       // Restoration of the State
			fixed(time.March, 11),          // Restoration of Independence
			nth(1, time.Sunday, time.May),  // Mother's Day
			nth(1, time.Sunday, time.June), // Father's Day
			fixed(time.July, 6),            // Statehood Day
		}),
		"LU": publicHolidays("Luxembourg", []rule{
			newYear, easterMonday, mayDay, ascension, whitMonday, assumption, allSaints, christmas, boxingDay,
			fixed(time.May, 9),   // Europe Day
			fixed(time.June, 23), // National Day
		}),
		"LV": publicHolidays("Latvia", []rule{
			newYear, goodFriday, easter, easterMonday, mayDay, pentecost, saintJohnsEve, saintJohn,
			christmasEve, christmas, boxingDay, newYearsEve,
			nth(2, time.Sunday, time.May), // Mother's Day
			once(2023, time.May, 29),      // Ice hockey bronze medal
		}, allObserved(weekendToMonday,
			fixed(time.May, 4),       // Restoration of Independence
			fixed(time.November, 18), // Proclamation Day
			// The last day of the Song and Dance Festival. The government sets the next one, in 2033.
			once(2023, time.July, 9), once(2028, time.July, 9),
		)).through(2032),
		"MT": publicHolidays("Malta", []rule{
			newYear, saintJoseph, goodFriday, mayDay, saintsPeterAndPaul, assumption, immaculateConception, christmas,
			fixed(time.February, 10),  // Saint Paul's Shipwreck
			fixed(time.March, 31),     // Freedom Day
			fixed(time.June, 7),       // Sette Giugno
			fixed(time.September, 8),  // Victory Day
			fixed(time.September, 21), // Independence Day
			fixed(time.December, 13),  // Republic Day
		}),
		"MX": publicHolidays("Mexico", []rule{
			newYear, mayDay, christmas,
			nth(1, time.Monday, time.February),            // Constitution Day
			nth(3, time.Monday, time.March),               // Benito Juárez's Birthday
			nth(1, time.Sunday, time.June).every(3, 2021), // Federal elections
			fixed(time.September, 16),                     // Independence Day
			fixed(time.October, 1).every(6, 2024),         // Presidential inauguration
			nth(3, time.Monday, time.November),            // Revolution Day
		}),
		"NC": publicHolidays("New Caledonia", france, []rule{
			fixed(time.September, 24), // Citizenship Day
		}),
		"NL": {description: "the public holidays of the Netherlands, with Good Friday and every Liberation Day", rules: []rule{
			newYear, goodFriday, easter, easterMonday, {date: dutchKingsDay}, ascension, pentecost, whitMonday, christmas, boxingDay,
			fixed(time.May, 5), // Liberation Day
		}},
		"NO": publicHolidays("Norway", []rule{
			newYear, maundyThursday, goodFriday, easter, easterMonday, mayDay, ascension, pentecost, whitMonday,
			christmas, boxingDay,
			fixed(time.May, 17), // Constitution Day
		}),
		"NZ": sharedHolidays("New Zealand", "regions", []rule{
			goodFriday, easterMonday, anzacDay.observed(weekendToMonday), {date: matariki},
			fixed(time.February, 6).observed(weekendToMonday), // Waitangi Day
			nth(1, time.Monday, time.June),                    // King's Birthday
			nth(4, time.Monday, time.October),                 // Labour Day
			once(2022, time.September, 26),                    // Memorial Day for Elizabeth II
		}, allObserved(weekendToWorkday, newYear, secondOfJanuary, christmas, boxingDay)).through(lastMatarikiYear),
		"PL": publicHolidays("Poland", []rule{
			newYear, epiphany, easter, easterMonday, mayDay, pentecost, corpusChristi, assumption, allSaints,
			christmasEve.since(2025), christmas, boxingDay,
			fixed(time.May, 3),       // Constitution Day
			fixed(time.November, 11), // Independence Day
		}),
		"PT": publicHolidays("Portugal", []rule{
			newYear, goodFriday, easter, mayDay, corpusChristi, assumption, allSaints, immaculateConception, christmas,
			fixed(time.April, 25),   // Freedom Day
			fixed(time.June, 10),    // Portugal Day
			fixed(time.October, 5),  // Republic Day
			fixed(time.December, 1), // Restoration of Independence
		}),
		"RO": publicHolidays("Romania", []rule{
			newYear, secondOfJanuary, epiphany.since(2024), orthodoxGoodFriday, orthodoxEaster, orthodoxEasterMonday, mayDay,
			orthodoxPentecost, orthodoxWhitMonday, assumption, christmas, boxingDay,
			fixed(time.January, 7).since(2024), // Saint John the Baptist
			fixed(time.January, 24),            // Union Day
			fixed(time.June, 1),                // Children's Day
			fixed(time.November, 30),           // Saint Andrew's Day
			fixed(time.December, 1),            // National Day
		}),
		"RS": publicHolidays("Serbia", []rule{
			orthodoxGoodFriday, orthodoxHolySaturday, orthodoxEaster, orthodoxEasterMonday,
			fixed(time.January, 7), // Orthodox Christmas
		}, allObserved(sundayToWorkday,
			newYear, secondOfJanuary, mayDay, mayDay.plus(1), armisticeDay,
			fixed(time.February, 15), fixed(time.February, 16), // Statehood Day
		)),
		"SE": {description: "the public holidays of Sweden, without Midsummer Eve, Christmas Eve and New Year's Eve", rules: []rule{
			newYear, epiphany, goodFriday, easter, easterMonday, mayDay, ascension, pentecost,
			nordicMidsummer, nordicAllSaints, christmas, boxingDay,
			fixed(time.June, 6), // National Day
		}},
		"SI": publicHolidays("Slovenia", []rule{
			newYear, secondOfJanuary, easter, easterMonday, mayDay, mayDay.plus(1), pentecost, assumption, reformationDay,
			allSaints, christmas, boxingDay,
			fixed(time.February, 8),     // Prešeren Day
			fixed(time.April, 27),       // Resistance Day
			fixed(time.June, 25),        // Statehood Day
			once(2023, time.August, 14), // Solidarity Day
		}),
		"SK": publicHolidays("Slovakia", []rule{
			newYear, epiphany, goodFriday, easterMonday, mayDay, victoryDay.except(2026), allSaints,
			christmasEve, christmas, boxingDay,
			fixed(time.July, 5),                    // Saints Cyril and Methodius
			fixed(time.August, 29),                 // National Uprising
			fixed(time.September, 1).through(2023), // Constitution Day
			fixed(time.September, 15).except(2026), // Our Lady of Sorrows
			fixed(time.November, 17).through(2024), // Freedom and Democracy Day
		}),
		"US": {description: "the federal holidays of the United States", rules: allObserved(nearestWeekday,
			newYear, armisticeDay, christmas,
			nth(3, time.Monday, time.January),    // Martin Luther King Jr. Day
			nth(3, time.Monday, time.February),   // Washington's Birthday
			lastMonday(time.May),                 // Memorial Day
			fixed(time.June, 19).since(2021),     // Juneteenth
			fixed(time.July, 4),                  // Independence Day
			nth(1, time.Monday, time.September),  // Labor Day
			nth(2, time.Monday, time.October),    // Columbus Day
			nth(4, time.Thursday, time.November), // Thanksgiving
		)},
		"ZA": publicHolidays("South Africa", allObserved(sundayToMonday,
			newYear, goodFriday, easterMonday, mayDay, christmas, boxingDay,
			fixed(time.March, 21),     // Human Rights Day
			fixed(time.April, 27),     // Freedom Day
			fixed(time.June, 16),      // Youth Day
			fixed(time.August, 9),     // Women's Day
			fixed(time.September, 24), // Heritage Day
			fixed(time.December, 16),  // Day of Reconciliation
			// Election days, and other days that the president proclaimed.
			once(2021, time.November, 1), once(2022, time.December, 27), once(2023, time.December, 15),
			once(2024, time.May, 29), once(2026, time.November, 4),
		)),
	}
}
