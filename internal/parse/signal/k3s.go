package signal

import (
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// k3s runs the apiserver in its own process, and by default puts kine and an SQL database in etcd's place. Both log
// with logrus.

const (
	k3sStart = "Starting k3s v1."
	slowSQL  = "Slow SQL"
)

func logrusReaderOf(e *logfmt.Entry, kine bool) func(*Parser, *logfmt.Entry) {
	switch {
	case kine:
		return (*Parser).slowSQL
	case e.Fatal():
		return (*Parser).fatal
	case e.MessageBegins(k3sStart):
		return func(p *Parser, _ *logfmt.Entry) { p.reach(stepK3s, release{}) }
	case e.MessageBegins("Running kube-apiserver "):
		return (*Parser).etcdServers
	case e.MessageBegins("Shutdown request received"):
		return (*Parser).shutdownLine
	}
	return nil
}

// FromKine reports whether a record is one of kine's slow queries. Its other lines do not show that it would log those.
func FromKine(e *logfmt.Entry) bool { return e.Format == logfmt.Logrus && e.MessageBegins(slowSQL) }

// slowSQL reads "Slow SQL (started: TIME) (total time: 3.4s): QUERY". Newer releases have the keys started and duration.
func (p *Parser) slowSQL(e *logfmt.Entry) {
	rest, ok := cutPrefix(e.Message(), slowSQL)
	if !ok {
		return
	}
	started, took := e.Value("started"), e.Value("duration")
	if rest, ok = cutPrefix(rest, " (started: "); ok {
		started, rest, _ = cut(rest, ") (total time: ")
		took, _, _ = cutByte(rest, ')')
	}
	latency, slow := slowDuration(took)
	if !slow {
		return
	}
	// The line's time is cut to the second. The start has the fraction.
	end := p.now
	if stamp, ok := logfmt.ParseTime(started); ok {
		end = end.add((stamp.Clock + latency) % time.Second)
	}
	p.emit(evidence.EtcdWait{At: evidence.At(end.time()), Start: end.add(-latency).time(), End: end.time(), Latency: latency})
}
