package signal

// memo remembers what was worked out for texts that come again and again: a group's line repeats for each of its CRDs,
// a dead webhook fails the same way each time, and most slow requests are for the same few Leases. It never changes a
// report, and so is no part of State.
type memo[T any] map[string]T

func (m *memo[T]) get(text []byte, work func([]byte) T) T {
	const maxEntries, maxLength = 128, 512
	result, ok := (*m)[string(text)]
	if ok {
		return result
	}
	result = work(text)
	if *m == nil || len(*m) == maxEntries {
		*m = memo[T]{}
	}
	if len(text) <= maxLength {
		(*m)[string(text)] = result
	}
	return result
}
