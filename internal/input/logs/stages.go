package logs

import "github.com/bootreport/bootreport/internal/evidence"

// A Read has three stages, each in a goroutine: bytes to lines (the splitter), lines to facts, and folding. They pass batches, which
// come back to be used again.

const (
	scanBatches = 8
	// factBatches of factBatchSize are enough for reading to go on while the ledger makes room. A small batch is folded
	// while it is still in the cache.
	factBatches   = 32
	factBatchSize = 512
)

// relay hands facts to fold.
type relay struct {
	batch      []found
	full, free chan []found
	done       chan struct{}
}

type found struct {
	origin evidence.Origin
	fact   evidence.Fact
}

func startRelay(fold func(evidence.Origin, evidence.Fact)) *relay {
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

func (r *relay) add(origin evidence.Origin, fact evidence.Fact) {
	r.batch = append(r.batch, found{origin, fact})
	if len(r.batch) == factBatchSize {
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
