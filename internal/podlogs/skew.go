package podlogs

import "time"

// Skew estimates how far our clock is ahead of another: the shortest time in which something stamped by that clock
// has lately reached us. It errs toward making a failure look later, which keeps a gate shut.
type Skew struct {
	Least    time.Duration
	measured time.Time
}

// Observe takes a stamp that arrived now.
func (k *Skew) Observe(stamp, now time.Time) {
	if lag := now.Sub(stamp); lag < k.Least || now.Sub(k.measured) > time.Minute {
		k.Least, k.measured = lag, now
	}
}

// currentSkew goes by the apiserver's clock until a line has been followed.
func (s *stream) currentSkew() time.Duration {
	if s.skew.measured.IsZero() {
		return s.sink.ServerSkew()
	}
	return s.skew.Least
}
