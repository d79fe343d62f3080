package logs

import (
	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// author is what is known of the program that wrote a log.
type author struct {
	// proven is true once the log is known to be kube-apiserver's or an etcd's.
	proven bool
	// anyAPIServer is true if it is some apiserver's, and foreign if it has a line that kube-apiserver does not write.
	anyAPIServer, foreign bool
	// allInOne is true if the process runs other components too, which write such lines.
	allInOne bool
	// named is true if its file is named after an apiserver. That decides where a failed start has logged only its last words.
	named bool
}

func (a *author) saw(e *logfmt.Entry) {
	switch signal.AuthorOf(e) {
	case signal.KubeAPIServer:
		a.proven = true
	case signal.AnyAPIServer:
		a.anyAPIServer = true
	case signal.NotKubeAPIServer:
		a.foreign = true
	case signal.AnyProgram:
		a.anyAPIServer = a.anyAPIServer || (a.named && e.MessageBegins(signal.CommandFailed))
		a.allInOne = a.allInOne || e.Format == logfmt.Logrus
	}
}

// likely reports whether the log is to be read, if no more can be learned of it. An aggregated apiserver's log that has lost
// its first lines passes too: it has the same lines as the few of kube-apiserver's that people paste into an issue.
func (a *author) likely() bool { return a.proven || (a.anyAPIServer && (a.allInOne || !a.foreign)) }
