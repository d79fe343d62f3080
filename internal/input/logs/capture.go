package logs

import (
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// capture is the logs in one file, folder or archive. They were saved together, so an apiserver whose log ends before
// the others had nothing more to say.
type capture struct {
	logs []capturedLog
	// peers has the last stamp of each other container.
	peers []logfmt.Stamp
}

// capturedLog has Unix times in microseconds.
type capturedLog struct {
	origin      evidence.Origin
	first, last int64
	clock       logfmt.Clock
}

// sameTime is how long after the end of one log another may begin, and still be of the same cluster.
const sameTime = 10 * time.Minute

func (c *capture) add(l *log) {
	if len(c.logs) < maxStreams {
		c.logs = append(c.logs, capturedLog{l.origin, l.first, l.last, l.dating.clock})
	}
}

func (c *capture) end(out *relay) {
	for _, server := range c.logs {
		if server.origin.Etcd {
			continue
		}
		end := server.last
		for _, other := range c.logs {
			// Another apiserver's log may go on because this one died.
			if other.origin.Etcd && other.first <= server.last+sameTime.Microseconds() {
				end = max(end, other.last)
			}
		}
		for _, peer := range c.peers {
			// A line from long before may be taken for one of the next year.
			if last := server.clock.UnixMicro(peer); last < server.last+day.Microseconds() {
				end = max(end, last)
			}
		}
		if end > server.last {
			out.add(server.origin, evidence.CaptureEnded{At: factTime(end)})
		}
	}
}
