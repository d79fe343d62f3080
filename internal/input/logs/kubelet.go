package logs

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bootreport/bootreport/internal/parse/kubeletlog"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// kubeletLog is the lines of one kubelet. They are dated once all inputs have been read, since any may name the year.
type kubeletLog struct {
	kubeletlog.Reader
	path   string
	stream *stream
	dating dating
}

// isKubelet goes by a wrapper, a heading or the file's name. k3s, MicroK8s and OpenShift run it under another.
func (s *stream) isKubelet() bool { return strings.Contains(cmp.Or(s.program, s.name), "kubelet") }

// kubeletOf returns the kubelet's log in a stream, and begins it if there is none.
func (s *section) kubeletOf(from *stream) *kubeletLog {
	if from.kubelet == nil {
		from.kubelet = &kubeletLog{Reader: kubeletlog.Reader{IsKubelet: from.isKubelet()}, path: s.path, stream: from}
	}
	return from.kubelet
}

func (s *section) kubeletRecord(from *stream, e *logfmt.Entry, wrapper *logfmt.Line) {
	if kubeletlog.Wrote(e) {
		s.outcome.kubelet = s.opts.Objects != nil
	}
	if from.kubelet == nil && !kubeletlog.Matters(e) {
		return
	}
	l := s.kubeletOf(from)
	if wrapper.Stamp.Year != 0 {
		l.dating.fromWrapper(e, wrapper)
	}
	l.Record(e)
}

func (s *section) kubeletText(from *stream, text []byte) {
	if from.kubelet != nil || (from.role == roleUnknown && from.isKubelet()) {
		s.kubeletOf(from).Text(text)
	}
}

func (s *stream) kubeletEnds(ending signal.Ending) {
	if s.kubelet != nil && s.kubelet.IsKubelet {
		s.kubelet.Ends(ending)
	}
}

func (s *section) endKubelet(l *kubeletLog) {
	if l == nil || s.opts.Objects == nil || !l.Found() {
		return
	}
	if l.IsFull {
		s.warnAt(l.path, 0, fmt.Sprintf("a kubelet's log names more than %d pods, and the later ones are left out", kubeletlog.MaxPods))
	}
	s.kubelets = append(s.kubelets, l)
	s.outcome.logs++
}

func (r *reader) finishKubelets() {
	for _, l := range r.kubelets {
		d := &l.dating
		if local := l.LocalTime; !local.IsZero() && !d.zoned {
			_, east := local.Zone()
			d.known, d.near, d.zoned, d.clock.Zone = true, local, true, time.Duration(east)*time.Second
		}
		// k3s writes both logs on one clock.
		if server := l.stream.apiServer; server != nil && !d.zoned && (server.dating.zoned || server.dating.local) {
			d.zoned, d.clock.Zone = true, server.dating.clock.Zone
		}
		if !d.known && l.First.Year != 0 {
			d.known, d.near, d.zoned = true, l.First.In(l.First.Year), l.First.Zoned
		}
		r.settleYear(d, l.stream.name, l.First, l.Last)
		log := l.Log(d.clock)
		log.Node, log.Zoned = l.stream.host, d.zoned
		r.opts.Objects.AddKubeletLog(&log)
	}
}
