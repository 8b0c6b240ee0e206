package budget

import (
	"math"
	"slices"
	"time"

	"github.com/stopscope/stopscope/internal/server/config"
)

const (
	// halfLife is the age, in days, at which a day counts for half in the usual spending.
	halfLife = 5
	// fewestToTrim is how many days it takes to call one of them unusual.
	fewestToTrim = 2
	// habit is the share of a usual day that is weighed against today's pace so far.
	habit = 0.5
	// shortestPace is how long a new spender must have been at it, for its pace to be carried to the end of the day.
	shortestPace = time.Hour
	// outlierFactor caps the most expensive day at this many times the next.
	outlierFactor = 1.25
)

// expected is the spending that a span of time should bring.
type expected struct {
	from, to time.Time
	usd      float64
}

// expect fills the rest of the period, once the log has covered 24 hours.
func (p period) expect(history []dated, now time.Time) (slots []expected, ok bool) {
	if covered(history) < oneDay {
		return nil, false
	}
	var usual func(slot time.Time) float64
	switch history = p.sinceFirstSpend(history); {
	case covered(history) >= oneDay && p == config.Daily:
		usual = usualHours(history, now)
	case covered(history) >= oneDay:
		usual = usualDays(history, now)
	case covered(history) >= shortestPace && p == config.Daily:
		usual = presentPace(history, now)
	default: // A few hours say too little about a month.
		return nil, false
	}
	_, end := p.around(now)
	_, length := p.slot()
	for start := now.UTC().Truncate(length); start.Before(end); start = start.Add(length) {
		slot := expected{start, start.Add(length), usual(start)}
		if start.Before(now) {
			slot.from, slot.usd = now.UTC(), slot.usd*float64(slot.to.Sub(now))/float64(length)
		}
		slots = append(slots, slot)
	}
	return slots, true
}

func covered(history []dated) (span time.Duration) {
	for _, d := range history {
		span += d.To.Sub(d.From)
	}
	return span
}

// sinceFirstSpend leaves out the time before a spender existed, which says nothing of what is usual for it.
func (p period) sinceFirstSpend(history []dated) []dated {
	i := slices.IndexFunc(history, func(d dated) bool { return d.total() > 0 })
	// One that spent on the oldest day that is read may have existed for long.
	if i < 0 || i == 0 && len(history) > p.daysBack() {
		return history
	}
	first := *history[i].day
	if first.First.After(first.From) && !first.First.After(first.To) {
		first.From = first.First
	}
	return append([]dated{{&first, history[i].start}}, history[i+1:]...)
}

// presentPace expects of each hour what a new spender's hours have cost so far, unless it has slowed down since.
func presentPace(history []dated, now time.Time) func(time.Time) float64 {
	lately := now.Truncate(time.Hour).Add(-time.Hour)
	var usd, usdLately float64
	for _, d := range history {
		for hour, spent := range d.USD {
			if usd += spent; !d.start.Add(time.Duration(hour) * time.Hour).Before(lately) {
				usdLately += spent
			}
		}
	}
	pace := min(usd/covered(history).Hours(), usdLately/min(now.Sub(lately), covered(history)).Hours())
	return func(time.Time) float64 { return pace }
}

func isWeekend(t time.Time) bool { return t.Weekday() == time.Saturday || t.Weekday() == time.Sunday }

func daysBetween(from, to time.Time) float64 { return float64(to.Sub(from)) / float64(oneDay) }

// A mean favours recent values.
type mean struct{ sum, weight float64 }

func (m *mean) add(value, ageInDays float64) {
	weight := math.Exp2(-ageInDays / halfLife)
	m.sum, m.weight = m.sum+weight*value, m.weight+weight
}

func (m mean) value() float64 {
	if m.weight == 0 {
		return 0
	}
	return m.sum / m.weight
}

// usualDays expects of a weekday what recent weekdays cost, and likewise of a weekend, each with the growth since.
func usualDays(history []dated, now time.Time) func(time.Time) float64 {
	whole := slices.DeleteFunc(slices.Clone(history), func(d dated) bool { return !d.whole() })
	if len(whole) == 0 {
		// The end of yesterday and the start of today have all times of day between them.
		var usd, days float64
		for _, d := range history {
			usd, days = usd+d.total(), days+daysBetween(d.From, d.To)
		}
		return func(time.Time) float64 { return usd / days }
	}
	growth := steadyGrowth(whole)
	level := func(weekend bool) float64 {
		like := slices.DeleteFunc(slices.Clone(whole), func(d dated) bool { return isWeekend(d.start) != weekend })
		if len(like) == 0 {
			like = whole
		}
		costs := make([]float64, len(like))
		for i, d := range like {
			costs[i] = d.total() * math.Pow(growth, daysBetween(d.start, now))
		}
		// What happened once, such as a runaway or a large batch, is spent and not expected again.
		ceiling := math.Inf(1)
		if len(costs) >= fewestToTrim {
			ceiling = outlierFactor * slices.Sorted(slices.Values(costs))[len(costs)-2]
		}
		var m mean
		for i, d := range like {
			m.add(min(costs[i], ceiling), daysBetween(d.start, now))
		}
		return m.value()
	}
	levels := map[bool]float64{false: level(false), true: level(true)}
	return func(start time.Time) float64 {
		return levels[isWeekend(start)] * (1 + (growth-1)*daysBetween(now, start))
	}
}

// steadyGrowth is the daily factor by which each of the last four weeks outgrew the one before, at the least.
// So neither a single step nor chance is taken for a trend.
func steadyGrowth(whole []dated) float64 {
	const weeks, steepest = 4, 1.25
	if len(whole) < 7*weeks {
		return 1
	}
	least, before := steepest, 0.0
	for week := range slices.Chunk(whole[len(whole)-7*weeks:], 7) {
		var usd float64
		for _, d := range week {
			usd += d.total()
		}
		if usd == 0 {
			return 1
		}
		least, before = min(least, usd/before), usd
	}
	return math.Pow(max(least, 1), 1.0/7)
}

// usualHours expects of an hour what it cost on recent days like today, scaled by how today has gone.
func usualHours(history []dated, now time.Time) func(time.Time) float64 {
	today := now.UTC().Truncate(oneDay)
	var usual [24]float64
	var usualDay, usualSoFar, spent float64
	for hour := range usual {
		var like, all mean
		for _, d := range history {
			share := d.coverOf(hour)
			if share == 0 || hour >= len(d.USD) {
				continue
			}
			if d.start.Equal(today) {
				spent += d.USD[hour]
				continue
			}
			if all.add(d.USD[hour], daysBetween(d.start, now)); share == 1 && isWeekend(d.start) == isWeekend(today) {
				like.add(d.USD[hour], daysBetween(d.start, now))
			}
		}
		if usual[hour] = like.value(); like.weight == 0 {
			usual[hour] = all.value()
		}
		latest := history[len(history)-1]
		if all.weight == 0 && hour < len(latest.USD) {
			usual[hour] = latest.USD[hour] // The log began later than this yesterday.
		}
		usualDay, usualSoFar = usualDay+usual[hour], usualSoFar+usual[hour]*latest.coverOf(hour)
	}
	if usualDay == 0 {
		return func(time.Time) float64 { return 0 }
	}
	pace := (spent + habit*usualDay) / (usualSoFar + habit*usualDay)
	return func(start time.Time) float64 { return usual[start.Hour()] * pace }
}

// coverOf is the share of an hour that the log answered for.
func (d dated) coverOf(hour int) float64 {
	start := d.start.Add(time.Duration(hour) * time.Hour)
	return max(0, min(1, d.To.Sub(start).Hours())-max(0, d.From.Sub(start).Hours()))
}
