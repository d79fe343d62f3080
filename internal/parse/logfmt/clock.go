package logfmt

import "time"

const (
	// ZoneStep divides every zone's distance from UTC.
	ZoneStep = 15 * time.Minute
	maxZone  = 14 * time.Hour
	// maxDelivery is how long a line may take from its process to whoever stamps it, and still tell the zone.
	maxDelivery = time.Minute

	day = 24 * 60 * 60
)

// Clock supplies the year and the zone that a log's stamps lack.
type Clock struct {
	// Zone is the distance east of UTC of stamps that name none.
	Zone time.Duration

	// near is the Unix time that decides the year: of the last hint or stamp, so that a log can cross New Year.
	near int64
	// midnight is the Unix time of date, the last one seen.
	date     Date
	midnight int64
}

// Near says that the next stamp is within half a year of t.
func (c *Clock) Near(t time.Time) { c.near = t.Unix() }

// Sync is Near for a line that was received at t, just after it was stamped. That also tells the zone. Sync reports
// whether the two times fit together.
func (c *Clock) Sync(stamp Stamp, t time.Time) bool {
	c.Near(t)
	if stamp.Zoned {
		return false
	}
	ahead := time.Unix(c.midnightOf(stamp.Date), int64(stamp.Clock)).Sub(t)
	zone := ahead.Round(ZoneStep)
	if zone.Abs() > maxZone || (ahead-zone).Abs() > maxDelivery {
		return false
	}
	c.Zone = zone
	return true
}

// UnixMicro returns the instant of a stamp, as a number that is cheaper to make and to compare than a time.Time.
func (c *Clock) UnixMicro(stamp Stamp) int64 {
	zone := c.Zone
	if stamp.Zoned {
		zone = stamp.Zone
	}
	micros := c.midnightOf(stamp.Date)*1e6 + (stamp.Clock - zone).Microseconds()
	c.near = micros / 1e6
	return micros
}

func (c *Clock) midnightOf(date Date) int64 {
	if date != c.date || (date.Year == 0 && abs(c.midnight-c.near) > 90*day) {
		c.date, c.midnight = date, nearestMidnight(date, c.near)
	}
	return c.midnight
}

func nearestMidnight(date Date, near int64) int64 {
	stamp := Stamp{Date: date}
	if date.Year != 0 {
		return stamp.In(date.Year).Unix()
	}
	year := time.Unix(near, 0).UTC().Year()
	best := stamp.In(year).Unix()
	for _, other := range [...]int{year - 1, year + 1} {
		if t := stamp.In(other).Unix(); abs(t-near) < abs(best-near) {
			best = t
		}
	}
	return best
}

func abs(n int64) int64 { return max(n, -n) }
