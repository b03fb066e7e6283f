package query_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/settle/settle/query"
)

const officeHours = `
nodes: {name: a}
calendar:
  time_zone: Europe/Berlin
  periods:
    - {name: day, days: mon-fri, from: 08:00, to: 20:00}
    - {name: night}
`

func calendarOf(t *testing.T, text string) query.Calendar {
	t.Helper()
	topology, _, err := query.ParseTopology("agent.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return topology.Calendar
}

func TestCalendarsAsUsersTypeThem(t *testing.T) {
	want := calendarOf(t, officeHours)
	for _, day := range []string{
		"days: [Mon, TUE, wednesday, Thurs, fr], from: 8, to: '20:00:00'",
		"days: 'Monday – Wednesday, thu,fri', From: 8am, To: 8:00 PM",
	} {
		if got := calendarOf(t, "Calendar: {timezone: Europe/Berlin, periods: [{name: day, "+day+"}, {name: night, from: 0:00, to: 24:00}]}"); !got.Equal(want) {
			t.Errorf("%s gives %v", day, got)
		}
	}
}

func TestCalendarFaults(t *testing.T) {
	for calendar, want := range map[string]string{
		"{time_zone: Berlin, periods: {name: a}}":                  `cluster.yaml:2: calendar.time_zone: unknown time zone "Berlin"`,
		"{time_zone: Local, periods: {name: a}}":                   "unknown time zone",
		"{periods: [{name: a, days: mon-fri}]}":                    "no period holds on sat at 00:00",
		"{time_zone: UTC}":                                         "calendar.periods: no period holds",
		"{periods: [{name: a}, {name: b, days: sun}]}":             "periods[b]: the entries above it take all of its hours",
		"{periods: [{name: a, days: mon-t}, {name: b}]}":           `periods[a].days: "t" is no day`,
		"{periods: [{name: a, from: '25:00'}, {name: b}]}":         `periods[a].from: "25:00" is no time of day`,
		"{periods: [{from: '8:00', to: '9:00'}, {name: b}]}":       "name: missing",
		"{periods: [{name: a, from: 8, till: '9:00'}, {name: b}]}": "unknown field",
		"[day, night]": "give a mapping",
	} {
		_, err := readClusterText("nodes: {name: a}\ncalendar: " + calendar)
		wantOneFault(t, calendar, err, want)
	}
}

func TestThePeriodFollowsTheWallClock(t *testing.T) {
	office := calendarOf(t, officeHours)
	batch := calendarOf(t, "calendar: {time_zone: Europe/Berlin, periods: [{name: batch, days: sun, from: 02:30, to: 04:00}, {name: rest}]}")
	for _, c := range []struct {
		calendar          query.Calendar
		at, period, until string // in UTC
	}{
		{office, "2026-03-27 18:59", "day", "2026-03-27 19:00"},
		{office, "2026-03-27 19:00", "night", "2026-03-30 06:00"}, // The clocks go forward on the 29th.
		{office, "2026-10-23 18:00", "night", "2026-10-26 07:00"}, // They go back on the 25th.
		{batch, "2026-03-29 00:00", "rest", "2026-03-29 01:00"},   // 02:30 is skipped.
		{batch, "2026-10-25 00:45", "batch", "2026-10-25 01:00"},  // 02:00 comes again.
		{batch, "2026-10-25 01:00", "rest", "2026-10-25 01:30"},
		{calendarOf(t, "calendar: {periods: {name: always}}"), "2026-01-01 00:00", "always", "0001-01-01 00:00"},
		{query.Calendar{}, "2026-01-01 00:00", "", "0001-01-01 00:00"},
	} {
		const layout = "2006-01-02 15:04"
		at, _ := time.Parse(layout, c.at)
		if period, until := c.calendar.At(at.Add(time.Second)); period != c.period || until.UTC().Format(layout) != c.until {
			t.Errorf("at %s it is %q until %v, want %q until %s", c.at, period, until.UTC(), c.period, c.until)
		}
	}
}

// The naive calendar lays its entries out over the week, the last one first.
func TestCalendarAgreesWithATableOfHalfHours(t *testing.T) {
	const step, aDay = 30, 48
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		c := query.Calendar{TimeZone: []string{"America/Santiago", "Australia/Lord_Howe", "Europe/Berlin"}[seed%3]}
		var table [7 * aDay]string
		for range 4 {
			day, from, length, period := r.IntN(7), r.IntN(aDay), 1+r.IntN(aDay), string(rune('a'+r.IntN(3)))
			h := query.Hours{Period: period, Days: []query.Weekday{query.Weekday(day)}, From: query.TimeOfDay(from * step), To: query.TimeOfDay((from + length) % aDay * step)}
			c.Hours = append([]query.Hours{h}, c.Hours...)
			for k := range length {
				table[(day*aDay+from+k)%len(table)] = period
			}
		}
		zone, _ := time.LoadLocation(c.TimeZone)
		naive := func(at time.Time) string {
			at = at.In(zone)
			return table[(int(at.Weekday())+6)%7*aDay+at.Hour()*2+at.Minute()/step]
		}
		for at := time.Date(2040, 3, 1, 0, 0, 0, 0, time.UTC); at.Year() < 2042; {
			period, until := c.At(at)
			for ; at.Before(until); at = at.Add(step * time.Minute) {
				if naive(at) != period {
					t.Fatalf("seed %d: at %v it is %q, want %q", seed, at, period, naive(at))
				}
			}
			if !at.Equal(until) || naive(at) == period {
				t.Fatalf("seed %d: %q does not end at %v", seed, period, until)
			}
		}
		for _, w := range c.Weights(nil) {
			for _, period := range table {
				if period == w.Period {
					w.Weight -= 1 / float64(len(table))
				}
			}
			if math.Abs(w.Weight) > 1e-9 {
				t.Errorf("seed %d: the weight of %s is off by %g", seed, w.Period, w.Weight)
			}
		}
	}
}
