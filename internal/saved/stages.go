package saved

import (
	"github.com/bootreport/bootreport/internal/logfmt"
	"github.com/bootreport/bootreport/internal/signal"
)

// A Read has three stages, each in a goroutine: bytes to lines, lines to facts, and folding. They pass batches, which
// come back to be used again.

const (
	scanBatches = 4
	// factBatches of factBatchSize are enough for reading to go on while the ledger makes room.
	factBatches   = 4
	factBatchSize = 4096
)

// scanAhead gives use the scanner's lines, while the next are being read and unpacked. It returns when the input has
// ended, which a stopped Read's does at once.
func (r *reader) scanAhead(use func([]logfmt.RawLine)) {
	full, free := make(chan *logfmt.Batch, scanBatches), make(chan *logfmt.Batch, scanBatches)
	for i := range r.batches {
		free <- &r.batches[i]
	}
	go func() {
		defer close(full)
		for batch := <-free; r.scanner.Scan(batch); batch = <-free {
			full <- batch
		}
	}()
	for batch := range full {
		if r.stopped() == nil {
			use(batch.Lines)
		}
		free <- batch
	}
}

// relay hands facts to fold.
type relay struct {
	batch      []found
	full, free chan []found
	done       chan struct{}
}

type found struct {
	origin signal.Origin
	fact   signal.Fact
}

func startRelay(fold func(signal.Origin, signal.Fact)) *relay {
	r := &relay{full: make(chan []found, factBatches), free: make(chan []found, factBatches), done: make(chan struct{})}
	for range factBatches - 1 {
		r.free <- nil
	}
	go func() {
		defer close(r.done)
		for batch := range r.full {
			for _, f := range batch {
				fold(f.origin, f.fact)
			}
			r.free <- batch[:0]
		}
	}()
	return r
}

func (r *relay) add(origin signal.Origin, fact signal.Fact) {
	if r.batch = append(r.batch, found{origin, fact}); len(r.batch) == factBatchSize {
		r.full <- r.batch
		r.batch = <-r.free
	}
}

// close returns once every fact has been folded.
func (r *relay) close() {
	r.full <- r.batch
	close(r.full)
	<-r.done
}
