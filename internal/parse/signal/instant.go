package signal

import "time"

// instant is a Unix time in microseconds, or 0 for none. A time.Time costs ten times as much to subtract, which shows in
// a log that is all traces.
type instant int64

func (i instant) add(d time.Duration) instant { return i + instant(d/time.Microsecond) }

func (i instant) since(earlier instant) time.Duration {
	const longest = instant(1<<63-1) / instant(time.Microsecond)
	return time.Duration(min(max(i-earlier, -longest), longest)) * time.Microsecond
}

func (i instant) time() time.Time { return time.UnixMicro(int64(i)).UTC() }
