package holidays

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// A difference lists the dates that only we have, and those that only the reference has.
type difference struct{ why, onlyOurs, onlyReference string }

var differences = map[string]difference{
	"AU": {
		why:      "Every state and territory gives substitute days for Christmas and New Year. The reference has them only under the states.",
		onlyOurs: "2027-12-27 2027-12-28 2028-01-03",
	},
	"AU-QLD": {
		why:           "The Royal Queensland Show is a holiday only in Brisbane.",
		onlyReference: "2027-08-11 2028-08-16",
	},
	"CA": {
		why:      "CA is the general holidays of the Canada Labour Code. The reference has only the five that every province shares.",
		onlyOurs: "2027-05-24 2027-09-30 2027-10-11 2027-11-11 2027-12-28 2028-05-22 2028-07-03 2028-10-02 2028-10-09 2028-11-13 2028-12-26",
	},
	"CH-AG": {
		why: "Aargau sets its holidays by district. The reference has the days of any district, and we have those of all, as both do for Fribourg.",
		onlyReference: "2027-03-29 2027-05-17 2027-05-27 2027-11-01 2027-12-08 " +
			"2028-04-17 2028-05-01 2028-06-05 2028-06-15 2028-08-15 2028-11-01 2028-12-08 2028-12-26",
	},
	"CH-GR": {
		why:      "Good Friday is a public day of rest in Graubünden. The reference counts it as optional.",
		onlyOurs: "2027-03-26 2028-04-14",
	},
	"CH-NE": {
		why:           "Corpus Christi is a holiday only in the municipality of Le Landeron.",
		onlyReference: "2027-05-27 2028-06-15",
	},
	"GB": {
		why:      "GB is England and Wales. The reference leaves out Easter Monday and the late August holiday, which Scotland does not have.",
		onlyOurs: "2027-03-29 2027-08-30 2028-04-17 2028-08-28",
	},
	"LV": {
		why:      "The Song and Dance Festival of 2028 ends on a Sunday, so the law makes the Monday a holiday. The reference has only past festivals.",
		onlyOurs: "2028-07-10",
	},
	"NL": {
		why:      "Liberation Day is an official holiday in every year. The reference has it every fifth year, when most employers give the day off.",
		onlyOurs: "2027-05-05 2028-05-05",
	},
}

func TestEveryDifferenceFromTheReferenceIsExplained(t *testing.T) {
	content, err := os.ReadFile("testdata/holidays.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	unchecked := places()
	delete(unchecked, "ECB") // The reference has only countries and regions.
	for line := range bytes.Lines(content) {
		var reference struct {
			Place string   `json:"place"`
			Dates []string `json:"weekday_holidays"`
		}
		if err := json.Unmarshal(line, &reference); err != nil {
			t.Fatal(err)
		}
		delete(unchecked, reference.Place)
		_, err := New(reference.Place)
		if _, refused := errors.AsType[*RefusedError](err); refused {
			continue
		}
		var ours []string
		for _, day := range slices.Concat(holidaysOf(t, reference.Place, 2027), holidaysOf(t, reference.Place, 2028)) {
			if !isWeekend(day) {
				ours = append(ours, day.Format(time.DateOnly))
			}
		}
		want := differences[reference.Place]
		got := difference{want.why, subtract(ours, reference.Dates), subtract(reference.Dates, ours)}
		if got != want {
			t.Errorf("%s differs from the reference:\n got %+v\nwant %+v", reference.Place, got, want)
		}
	}
	for code := range unchecked {
		t.Errorf("the reference does not have %s", code)
	}
}

func subtract(dates, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(dates), func(day string) bool { return slices.Contains(others, day) }), " ")
}
