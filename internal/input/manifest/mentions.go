package manifest

import "bytes"

// Mentions reports whether plain words stand anywhere in it. That is much cheaper than to decode it.
func (i *Item) Mentions(words string) bool { return bytes.Contains(i.piece.json, []byte(words)) }
