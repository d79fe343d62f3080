package logs

import (
	"fmt"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// maxStreams is how many writers of any kind one file, or one section of it, may hold. Each has its own state in memory.
const maxStreams = 10_000

// section sorts lines by who wrote them. It is a whole file, or what one heading stands over.
type section struct {
	*file
	// plain holds the lines that name no source of their own. It is the first of streams, which are as they appeared.
	plain    *stream
	streams  []*stream
	bySource map[string]*stream
	// keyed is the stream of the last line that named a source, and key is memory for a key of bySource.
	keyed *stream
	key   []byte

	order order
}

// stream is the lines of one writer.
type stream struct {
	identity
	// index is its place in its section's streams.
	index         int
	host, program string
	// auditName is the name of the apiserver whose audit events it has, or "".
	auditName string

	apiServer, etcd, kine *log
	kubelet               *kubeletLog
	// open is the log that got the last record, and so gets the lines that continue it.
	open *log
	// localTime is the last stamp that named the process's zone.
	localTime logfmt.Stamp
	// last is the stamp of a roleOther's last record.
	last logfmt.Stamp

	hasRecords bool
	// lastTimes has the time of its last record in each format, for telling the order.
	lastTimes [logfmt.Logrus + 1]time.Duration
}

func (f *file) newSection(id identity) *section {
	s := &section{file: f, bySource: map[string]*stream{}}
	s.plain = s.addStream(id)
	return s
}

func (s *section) addStream(id identity) *stream {
	added := &stream{identity: id, index: len(s.streams), auditName: plainAuditName.ReplaceAllString(id.name, "")}
	s.streams = append(s.streams, added)
	return added
}

func (s *section) end() {
	s.settleOrder()
	for _, stream := range s.streams {
		for _, l := range []*log{stream.apiServer, stream.etcd, stream.kine} {
			if l != nil && l.end() {
				s.logs++
				s.outcome.logs++
			}
		}
		s.endKubelet(stream.kubelet)
		if stream.last.Month != 0 && len(s.capture.peers) < MaxOrigins {
			s.capture.peers = append(s.capture.peers, stream.last)
		}
	}
}

func (s *section) streamOf(source *logfmt.Source) *stream {
	if len(source.Pod)+len(source.Container)+len(source.Host)+len(source.Program) == 0 {
		return s.plain
	}
	s.key = s.key[:0]
	for _, part := range [...][]byte{source.Namespace, source.Pod, source.Container, source.Host, source.Program} {
		const longestName = 253
		s.key = append(append(s.key, part[:min(len(part), longestName)]...), 0)
	}
	s.keyed = s.bySource[string(s.key)]
	if s.keyed == nil {
		if len(s.bySource) == maxStreams {
			s.stop(fmt.Errorf("%w of %d pods or programs in one file; save only the apiserver's log", input.ErrLimit, maxStreams))
		}
		s.keyed = s.addStream(sourceIdentity(source))
		s.keyed.host, s.keyed.program = cleanName(string(source.Host)), cleanName(string(source.Program))
		s.bySource[string(s.key)] = s.keyed
	}
	return s.keyed
}

// record takes the line that the reader's entry has parsed.
func (s *section) record(from *stream, wrapper *logfmt.Line, text []byte, number int) {
	s.outcome.records, from.hasRecords = true, true
	if s.order.forward {
		s.readRecord(from, wrapper, text, number)
		return
	}
	s.order.sawRecord(from, &s.entry)
	s.postpone(from, wrapper, text, number, true)
}

// looseText takes a line that begins no record.
func (s *section) looseText(from *stream, wrapper *logfmt.Line, text []byte, number int) {
	// journalctl puts its prefix on only the first line of a message.
	unprefixed := from == s.plain && s.keyed != nil && !from.hasRecords
	if unprefixed {
		from = s.keyed
	}
	switch {
	case from.role == roleOther:
	case s.order.forward:
		s.readLooseText(from, wrapper, text, number)
	default:
		s.order.sawLooseText(text)
		s.postpone(from, wrapper, text, number, from.role == roleSystemd)
	}
}

func (s *section) readRecord(from *stream, wrapper *logfmt.Line, text []byte, number int) {
	e := &s.entry
	if namesZone(e) {
		from.localTime = e.Stamp
		if from.apiServer != nil {
			from.apiServer.fromLocalTime(e.Stamp)
		}
	}
	if from.role == roleUnknown {
		s.kubeletRecord(from, e, wrapper)
	}
	switch l := s.logOf(from, e); {
	case l == nil:
	case e.Cut():
		s.broken.add(number)
	default:
		// etcd's lines are whole, and may fall between those of an apiserver's record.
		if !l.origin.Etcd {
			from.open = l
		}
		l.record(e, text, wrapper, number)
	}
}

func (s *section) readLooseText(from *stream, wrapper *logfmt.Line, text []byte, number int) {
	if from.role == roleSystemd {
		s.systemdMessage(from.host, wrapper, text)
		return
	}
	// The further lines of traces and values are most of a busy log, and none of them ends a process.
	if !logfmt.IsContinuation(text) {
		s.readEnding(from, wrapper, text)
	}
	if from.open == nil {
		return
	}
	if logfmt.Damaged(text) {
		s.broken.add(number)
	}
	from.open.more(text)
}

func (s *section) readEnding(from *stream, wrapper *logfmt.Line, text []byte) {
	ending, dies := signal.DeathIn(text)
	if ending.Reason == "" {
		return
	}
	// Nothing else writes to kube-apiserver's own container, so there any error counts.
	if dies || from.role == roleAPIServer {
		s.lastWords(from, ending, wrapper)
	}
	s.kubeletText(from, text)
}

// lastWords takes an ending without a header, which is all that an apiserver with a wrong flag writes.
func (s *section) lastWords(from *stream, ending signal.Ending, wrapper *logfmt.Line) {
	isAPIServer := from.role == roleAPIServer || (from.role == roleUnknown && namesAPIServer.MatchString(from.name))
	switch {
	case from.apiServer != nil:
	case isAPIServer && wrapper.Stamp.Month != 0 && wrapper.Stamp.Year != 0:
		from.apiServer = s.newLog(from, evidence.Origin{Name: apiServerContainer})
		from.apiServer.author.anyAPIServer = true
		from.apiServer.beginWithEnding(wrapper)
		ending = ending.AsFirstLine()
	case isAPIServer || ending.OnlyAtStart():
		s.outcome.lastWords = &lastWords{ending.Crash, isAPIServer}
	}
	from.ends(ending, wrapper)
}

func (s *section) systemdMessage(host string, wrapper *logfmt.Line, text []byte) {
	ending, unit, ends := signal.SystemdEnding(text)
	if !ends {
		return
	}
	// The ID is systemd's own.
	when := logfmt.Line{Stamp: wrapper.Stamp, SyslogClock: wrapper.SyslogClock}
	for _, stream := range s.streams {
		if stream.host == host && unit.Runs(stream.program) {
			stream.ends(ending, &when)
			stream.kubeletEnds(ending)
		}
	}
}

// ends notes the end of the stream's process. Where that holds both an apiserver and an etcd, a crash is the apiserver's.
func (s *stream) ends(ending signal.Ending, wrapper *logfmt.Line) {
	if s.apiServer != nil {
		s.apiServer.ends(ending, wrapper)
	}
	if s.etcd != nil && (ending.Reason == "" || s.apiServer == nil) {
		s.etcd.ends(ending, wrapper)
	}
}

// logOf returns the log that a record belongs in, or nil.
func (s *section) logOf(from *stream, e *logfmt.Entry) *log {
	etcdFormat := e.Format == logfmt.Capnslog || (e.Format == logfmt.Zap && !signal.Matters(e, false))
	switch {
	case from.role == roleOther:
		from.last = e.Stamp
	case from.role == roleUnknown && signal.FromKine(e):
		if from.kine == nil {
			from.kine = s.newLog(from, evidence.Origin{Name: "kine", Etcd: true, Kine: true})
		}
		return from.kine
	case !etcdFormat && e.Format == logfmt.Zap && from.etcd != nil && from.apiServer == nil:
		// etcd has a client of its own.
	case !etcdFormat && (from.role == roleUnknown || from.role == roleAPIServer):
		if from.apiServer == nil {
			from.apiServer = s.newLog(from, evidence.Origin{Name: apiServerContainer})
		}
		return from.apiServer
	case etcdFormat && (from.role == roleEtcd || (from.role == roleUnknown && signal.FromEtcd(e))):
		if from.etcd == nil {
			from.etcd = s.newLog(from, evidence.Origin{Name: etcdContainer, Etcd: true})
		}
		return from.etcd
	}
	return nil
}
