package cli

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// progress tells on stderr how far a long read has come: in place on a terminal, and by a rare line in a CI log.
type progress struct {
	mu       sync.Mutex
	out      io.Writer
	now      func() time.Time
	inPlace  bool
	interval time.Duration
	next     time.Time
	shown    bool
}

func newProgress(out io.Writer, now func() time.Time) *progress {
	p := &progress{out: out, now: now, interval: 5 * time.Second}
	_, p.inPlace = terminal(out)
	if p.inPlace {
		p.interval = 300 * time.Millisecond
	}
	p.next = now().Add(p.interval)
	return p
}

func (p *progress) update(done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.now().Before(p.next) {
		return
	}
	p.next = p.now().Add(p.interval)
	text := fmt.Sprintf("Read %d MiB", done>>20)
	if total >= done && total > 0 {
		text += fmt.Sprintf(" of %d (%d%%)", total>>20, 100*done/total)
	}
	p.shown = p.inPlace
	if p.inPlace {
		fmt.Fprint(p.out, eraseLine+text)
	} else {
		fmt.Fprintln(p.out, text)
	}
}

const eraseLine = "\r\x1b[K"

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
	p.shown = false
}

func (p *progress) warn(damage error) {
	p.clear()
	say(p.out, "warning: %v", damage)
}
