package evidence

import "time"

// Undated stands for the moment at which kubectl printed text that has ages, but no time. It is before any cluster existed.
var Undated = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// IsUndated reports whether a time only counts back from Undated. No view may show it as a time of day.
func IsUndated(t time.Time) bool { return !t.IsZero() && !t.After(Undated) }
