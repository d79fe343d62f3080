package saved

import "github.com/bootreport/bootreport/internal/signal"

const (
	batchSize = 1024
	// batches is enough for reading to go on while the ledger makes room.
	batches = 8
)

// relay hands facts to fold on another core. In a log that is all evidence, folding costs as much as reading.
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
	r := &relay{full: make(chan []found, batches), free: make(chan []found, batches), done: make(chan struct{})}
	for range batches - 1 {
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
	if r.batch = append(r.batch, found{origin, fact}); len(r.batch) == batchSize {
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
