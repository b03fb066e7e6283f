package query

import (
	"fmt"
	"slices"
	"sync"
	"time"
	_ "time/tzdata" // Containers often have no zone files.
)

// Calendar says when each period holds, week after week. The zero value says nothing,
// and periods then count equally.
type Calendar struct {
	// TimeZone is a name such as Europe/Berlin; empty means UTC.
	TimeZone string `json:"time_zone,omitempty"`
	// Hours covers the week. Where entries overlap, the first one counts.
	Hours []Hours `json:"periods"`
	// Even holds the periods that count equally where there are no Hours: see [Calendar.Or].
	Even []string `json:"-"`
}

// Hours gives some time of the week to a period.
type Hours struct {
	Period string `json:"name"`
	// Days holds those on which it begins; nil means all.
	Days []Weekday `json:"days,omitempty"`
	// It ends on the next day unless To is after From, so equal times make 24 hours.
	From TimeOfDay `json:"from"`
	To   TimeOfDay `json:"to"`
}

// Weekday counts from 0 for Monday. Its text form is "mon".
type Weekday int

// TimeOfDay is in minutes after midnight on the wall clock. Its text form is "08:30".
type TimeOfDay int

const (
	minutesADay  = 24 * 60
	minutesAWeek = 7 * minutesADay
)

var weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

func (d Weekday) String() string { return weekdays[d][:3] }

func (t TimeOfDay) String() string { return fmt.Sprintf("%02d:%02d", t/60, t%60) }

// IsZero reports whether the calendar has no hours.
func (c Calendar) IsZero() bool { return len(c.Hours) == 0 }

// Equal reports whether two calendars are written alike.
func (c Calendar) Equal(d Calendar) bool {
	return c.TimeZone == d.TimeZone && slices.Equal(c.Even, d.Even) && slices.EqualFunc(c.Hours, d.Hours, func(a, b Hours) bool {
		return a.Period == b.Period && a.From == b.From && a.To == b.To && slices.Equal(a.Days, b.Days)
	})
}

// Or returns the calendar of queries that are planned together: c or, if that has no
// hours, one in which all of their periods count equally.
func (c Calendar) Or(queries []Query) Calendar {
	if c.IsZero() {
		c.Even = slices.Clone(c.Even)
		for i := range queries {
			c.Even = withNew(c.Even, queries[i].Periods...)
		}
	}
	return c
}

// withNew appends those of the names that a list lacks.
func withNew(list []string, names ...string) []string {
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

// Periods returns each of the calendar's periods once.
func (c Calendar) Periods() []string {
	periods := slices.Clone(c.Even)
	for _, h := range c.Hours {
		periods = withNew(periods, h.Period)
	}
	return periods
}

// PeriodWeight is a period's part of all time.
type PeriodWeight struct {
	Period string
	Weight float64
}

// Weights returns the calendar's periods and then the others, with weights that add up
// to 1. A week counts as 168 hours. With no period at all, [OtherPeriods] has all the time.
func (c Calendar) Weights(others []string) []PeriodWeight {
	periods := withNew(c.Periods(), others...)
	if len(periods) == 0 {
		periods = []string{OtherPeriods}
	}
	minutes := map[string]float64{}
	for _, s := range c.spans() {
		minutes[c.periodOf(s.entry)] += float64(s.end - s.start)
	}
	weights := make([]PeriodWeight, len(periods))
	for k, period := range periods {
		if weights[k] = (PeriodWeight{period, minutes[period] / minutesAWeek}); c.IsZero() {
			weights[k].Weight = 1 / float64(len(periods))
		}
	}
	return weights
}

// At returns the period that holds at an instant, and when another next does; that time
// is zero if none ever does. The calendar follows the wall clock: where daylight saving
// time skips a period's start, it starts at the jump, and an hour that repeats has the
// same periods twice.
func (c Calendar) At(t time.Time) (period string, until time.Time) {
	spans := c.spans()
	t = t.In(location(c.TimeZone))
	// Two weeks hold each period at least once, even one that a jump of the clock skips.
	for at := t; at.Sub(t) <= 15*24*time.Hour; {
		minute := (int(at.Weekday())+6)%7*minutesADay + at.Hour()*60 + at.Minute()
		s := spans[slices.IndexFunc(spans, func(s span) bool { return minute < s.end })]
		if at.Equal(t) {
			period = c.periodOf(s.entry)
		} else if c.periodOf(s.entry) != period {
			return period, at
		}
		next := at.Truncate(time.Minute).Add(time.Duration(s.end-minute) * time.Minute)
		if _, jump := at.ZoneBounds(); jump.After(at) && jump.Before(next) {
			next = jump
		}
		at = next
	}
	return period, time.Time{}
}

// locations holds the zones that were loaded, by name, since loading reads a file.
var locations sync.Map

// location returns UTC for an unknown name, which the reader refuses.
func location(name string) *time.Location {
	known, _ := locations.Load(name)
	zone, loaded := known.(*time.Location)
	if !loaded {
		var err error
		if zone, err = time.LoadLocation(name); err != nil {
			zone = time.UTC
		}
		locations.Store(name, zone)
	}
	return zone
}

// span is a part of the week, in minutes from Monday's start, with the position of the
// entry that holds then, or -1.
type span struct{ start, end, entry int }

func (c Calendar) periodOf(entry int) string {
	if entry < 0 {
		return OtherPeriods
	}
	return c.Hours[entry].Period
}

// spans divides the week wherever an entry begins or ends.
func (c Calendar) spans() []span {
	cuts := []int{0, minutesAWeek}
	for _, h := range c.Hours {
		for day := range weekdays {
			cuts = append(cuts, day*minutesADay+int(h.From), day*minutesADay+int(h.To))
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	spans := make([]span, len(cuts)-1)
	for k := range spans {
		spans[k] = span{cuts[k], cuts[k+1], slices.IndexFunc(c.Hours, func(h Hours) bool { return h.holds(cuts[k]) })}
	}
	return spans
}

// holds reports whether a minute of the week is within the hours.
func (h Hours) holds(minute int) bool {
	day, now := Weekday(minute/minutesADay), TimeOfDay(minute%minutesADay)
	begins := func(day Weekday) bool { return len(h.Days) == 0 || slices.Contains(h.Days, day) }
	if h.From < h.To {
		return begins(day) && h.From <= now && now < h.To
	}
	return (now >= h.From && begins(day)) || (now < h.To && begins((day+6)%7))
}
