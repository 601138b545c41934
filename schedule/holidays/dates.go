package holidays

import "time"

// The holidays that several places have.
var (
	newYear              = fixed(time.January, 1)
	secondOfJanuary      = fixed(time.January, 2)
	epiphany             = fixed(time.January, 6)
	womensDay            = fixed(time.March, 8)
	saintJoseph          = fixed(time.March, 19)
	anzacDay             = fixed(time.April, 25)
	mayDay               = fixed(time.May, 1)
	victoryDay           = fixed(time.May, 8)
	saintJohnsEve        = fixed(time.June, 23)
	saintJohn            = fixed(time.June, 24)
	saintsPeterAndPaul   = fixed(time.June, 29)
	assumption           = fixed(time.August, 15)
	reformationDay       = fixed(time.October, 31)
	allSaints            = fixed(time.November, 1)
	allSouls             = fixed(time.November, 2)
	armisticeDay         = fixed(time.November, 11)
	immaculateConception = fixed(time.December, 8)
	christmasEve         = fixed(time.December, 24)
	christmas            = fixed(time.December, 25)
	boxingDay            = fixed(time.December, 26)
	newYearsEve          = fixed(time.December, 31)

	nordicMidsummer = onOrAfter(time.Saturday, time.June, 20)
	nordicAllSaints = onOrAfter(time.Saturday, time.October, 31)

	easter         = rule{date: gregorianEaster}
	maundyThursday = easter.plus(-3)
	goodFriday     = easter.plus(-2)
	holySaturday   = easter.plus(-1)
	easterMonday   = easter.plus(1)
	ascension      = easter.plus(39)
	pentecost      = easter.plus(49)
	whitMonday     = easter.plus(50)
	corpusChristi  = easter.plus(60)

	orthodoxEaster       = rule{date: julianEaster}
	cleanMonday          = orthodoxEaster.plus(-48)
	orthodoxGoodFriday   = orthodoxEaster.plus(-2)
	orthodoxHolySaturday = orthodoxEaster.plus(-1)
	orthodoxEasterMonday = orthodoxEaster.plus(1)
	orthodoxPentecost    = orthodoxEaster.plus(49)
	orthodoxWhitMonday   = orthodoxEaster.plus(50)
)

// gregorianEaster is Western Easter Sunday, by Gauss's algorithm as Lichtenberg corrected it.
func gregorianEaster(year int) time.Time {
	century := year / 100
	cycle := year % 19
	lunarShift := 15 + (3*century+3)/4 - (8*century+13)/25
	days := (19*cycle + lunarShift) % 30
	fullMoon := 21 + days - (days+cycle/11)/29
	return onOrAfter(time.Sunday, time.March, fullMoon+1).date(year)
}

// julianEaster is Orthodox Easter Sunday, as a date of the Gregorian calendar.
func julianEaster(year int) time.Time {
	calendarGap := year/100 - year/400 - 2
	fullMoon := 21 + (19*(year%19)+15)%30 + calendarGap
	return onOrAfter(time.Sunday, time.March, fullMoon+1).date(year)
}

// dutchKingsDay is 27 April, or the day before if that is a Sunday.
func dutchKingsDay(year int) time.Time {
	day := date(year, time.April, 27)
	if day.Weekday() == time.Sunday {
		return day.AddDate(0, 0, -1)
	}
	return day
}

// greekLabourDay is 1 May, or Easter Tuesday if 1 May is in Holy Week or at Easter.
// The law leaves the move to a minister, who chose that day in 2021 and 2024.
func greekLabourDay(year int) time.Time {
	day := mayDay.date(year)
	sunday := julianEaster(year)
	if day.After(sunday.AddDate(0, 0, -7)) && day.Before(sunday.AddDate(0, 0, 2)) {
		return sunday.AddDate(0, 0, 2)
	}
	return day
}

// saintBrigidsDay is 1 February if that is a Friday, or else the first Monday of February.
func saintBrigidsDay(year int) time.Time {
	if day := date(year, time.February, 1); day.Weekday() == time.Friday {
		return day
	}
	return nth(1, time.Monday, time.February).date(year)
}

// naefelsProcession returns the first Thursday of April, or the second if the first is in Holy Week.
func naefelsProcession(year int) time.Time {
	day := nth(1, time.Thursday, time.April).date(year)
	if day.Equal(maundyThursday.date(year)) {
		return day.AddDate(0, 0, 7)
	}
	return day
}

// lastEquinoxYear is the last year for which the formula in japaneseEquinox holds.
const lastEquinoxYear = 2099

// japaneseEquinox returns the day of an equinox in Japan's time zone. dayIn1980 is
// the day of the month on which it fell in 1980, with its fraction.
func japaneseEquinox(month time.Month, dayIn1980 float64) rule {
	const yearlyDrift = 0.242194 // the tropical year less 365 days
	return rule{date: func(year int) time.Time {
		years := year - 1980
		return date(year, month, int(dayIn1980+yearlyDrift*float64(years))-years/4)
	}}
}

// The years for which New Zealand's Te Kāhui o Matariki Public Holiday Act 2022 lists a date.
const firstMatarikiYear, lastMatarikiYear = 2022, 2052

// matarikiDates are the dates in that Act, each as 100 times the month plus the day.
var matarikiDates = [lastMatarikiYear - firstMatarikiYear + 1]int{
	624, 714, 628, 620, 710, 625, 714, 706, // 2022 to 2029
	621, 711, 702, 624, 707, 629, 718, 710, 625, 715, // 2030 to 2039
	706, 719, 711, 703, 624, 707, 629, 719, 703, 625, // 2040 to 2049
	715, 630, 621, // 2050 to 2052
}

func matariki(year int) time.Time {
	if year < firstMatarikiYear || year > lastMatarikiYear {
		return time.Time{}
	}
	listed := matarikiDates[year-firstMatarikiYear]
	return date(year, time.Month(listed/100), listed%100)
}
