package query

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/settle/settle/internal/fault"
	"github.com/settle/settle/internal/tree"
)

var (
	calendarFields = []string{"time_zone", "periods"}
	hoursFields    = []string{"name", "days", "from", "to"}
)

func readCalendar(v tree.Value) Calendar {
	if !v.Present() {
		return Calendar{}
	}
	r, ok := v.Record(calendarFields)
	periods := r.Field("periods")
	if !ok || !periods.AtMost(maxPeriods, "entries") {
		return Calendar{}
	}
	c := Calendar{TimeZone: r.Field("time_zone").Text()}
	// Local would mean another zone on each host.
	if _, err := time.LoadLocation(c.TimeZone); err != nil || c.TimeZone == "Local" {
		r.Field("time_zone").Failf("unknown time zone %s; give a name such as Europe/Berlin or UTC, in that letter case", fault.Quote(c.TimeZone))
	}
	items := periods.List()
	for _, item := range items {
		h, valid := readHours(item)
		c.Hours, ok = append(c.Hours, h), ok && valid
	}
	if !ok {
		return c
	}
	spans := c.spans()
	if k := slices.IndexFunc(spans, func(s span) bool { return s.entry < 0 }); k >= 0 {
		periods.Failf("no period holds on %s at %s; end the list with an entry for all other times, such as {name: night}",
			Weekday(spans[k].start/minutesADay), TimeOfDay(spans[k].start%minutesADay))
	}
	for entry, item := range items {
		if !slices.ContainsFunc(spans, func(s span) bool { return s.entry == entry }) {
			item.Labelled().Failf("the entries above it take all of its hours; move it up, or remove it")
		}
	}
	return c
}

func readHours(v tree.Value) (h Hours, valid bool) {
	r, valid := v.Labelled().Record(hoursFields)
	if !valid {
		return h, false
	}
	check := func(at tree.Value, err error) {
		if err != nil {
			at.Failf("%v", err)
			valid = false
		}
	}
	h.Period = r.Field("name").Required("name the period")
	for _, item := range r.Field("days").List() {
		for text := range strings.SplitSeq(item.Text(), ",") {
			days, err := parseDays(text)
			h.Days = append(h.Days, days...)
			check(item, err)
		}
	}
	slices.Sort(h.Days)
	h.Days = slices.Compact(h.Days)
	if from := r.Field("from"); from.Present() {
		check(from, h.From.UnmarshalText([]byte(from.Text())))
	}
	if to := r.Field("to"); to.Present() {
		check(to, h.To.UnmarshalText([]byte(to.Text())))
	}
	return h, valid
}

// parseDays reads a day, or a range such as mon-fri or sat-mon.
func parseDays(text string) ([]Weekday, error) {
	from, to, isRange := strings.Cut(strings.ReplaceAll(text, "–", "-"), "-")
	if !isRange {
		to = from
	}
	var first, last Weekday
	if err := first.UnmarshalText([]byte(from)); err != nil {
		return nil, err
	}
	if err := last.UnmarshalText([]byte(to)); err != nil {
		return nil, err
	}
	days := []Weekday{first}
	for day := first; day != last; days = append(days, day) {
		day = (day + 1) % 7
	}
	return days, nil
}

// MarshalText writes the day's first three letters.
func (d Weekday) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a day's English name, or two or more of its first letters.
func (d *Weekday) UnmarshalText(text []byte) error {
	word := strings.ToLower(strings.TrimSpace(string(text)))
	day := slices.IndexFunc(weekdays, func(name string) bool { return len(word) >= 2 && strings.HasPrefix(name, word) })
	if day < 0 {
		return fmt.Errorf("%s is no day of the week; write one such as sat, or a range such as mon-fri", fault.Quote(word))
	}
	*d = Weekday(day)
	return nil
}

// MarshalText writes the time on a 24-hour clock.
func (t TimeOfDay) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a time such as 8:30, 20:00, 24:00 or 8pm.
func (t *TimeOfDay) UnmarshalText(text []byte) error {
	written := strings.ToLower(strings.ReplaceAll(string(text), " ", ""))
	if slices.Contains([]string{"24", "24:00", "24:00:00"}, written) {
		written = "0"
	}
	for _, layout := range []string{"15:04", "15:04:05", "15", "3:04pm", "3pm"} {
		if at, err := time.Parse(layout, written); err == nil && at.Second() == 0 {
			*t = TimeOfDay(at.Hour()*60 + at.Minute())
			return nil
		}
	}
	return fmt.Errorf("%s is no time of day; give hours and minutes, such as 08:30 or 20:00", fault.Quote(string(text)))
}
