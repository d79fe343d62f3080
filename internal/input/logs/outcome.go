package logs

import (
	"bytes"
	"fmt"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/phrase"
)

// outcome is what one input turned out to hold.
type outcome struct {
	// logs counts the logs of apiservers and etcds, the audit logs, and the files that show workloads.
	logs                          int
	text, binary, others, objects int
	// records is true if some program's log records were seen.
	records bool
	// kubelet is true if a kubelet's log was read.
	kubelet bool
	// lastWords are those of a program that has logged nothing else.
	lastWords *lastWords
	// hasJobs is true if a CI job's log named steps, and jobTrouble says why one did not.
	hasJobs    bool
	jobTrouble *input.Damage
	// damage is the first part that could not be read.
	damage *input.Damage
}

type lastWords struct {
	evidence.Crash
	ofAPIServer bool
}

func (w *lastWords) guess() input.Guess {
	const save = "For a report, save its log with times: kubectl logs -n kube-system POD --prefix --timestamps > apiserver.log"
	trouble := phrase.CrashOf(v1alpha1.APIServer{CrashReason: w.Reason, CrashSubject: w.Subject})
	program, lack := "a program", "they name no program. If it is kube-apiserver: "
	if w.ofAPIServer {
		program, lack = "an apiserver", "they have no time. "
	}
	return input.Guess{What: "the last words of " + program + " that " + trouble.Title, Remedy: lack + trouble.Remedy + " " + save}
}

// mayBeMeantAsObjects is true of an array of objects, of objects behind a prefix, and of what kubectl get prints when it fails.
func mayBeMeantAsObjects(sample []byte) bool {
	has := func(text string) bool { return bytes.Contains(sample, []byte(text)) }
	return bytes.HasPrefix(sample, []byte("Error from server")) ||
		(((has(`"apiVersion":`) && has(`"metadata":`)) || (has("apiVersion: ") && has("metadata:"))) && !has("audit"))
}

func (o *outcome) sawWorkloads(used bool) {
	if used {
		o.logs++
	}
}

// endsInDamage reports whether the damage is why the input gave no log.
func (o *outcome) endsInDamage(folder bool) bool { return o.damage != nil && !folder && !o.records }

// refusal says why else the input gave nothing.
func (o *outcome) refusal(path input.Path, remedy string) input.Damage {
	guess, otherwise := path.Guess(), input.Guess{Remedy: remedy}
	switch {
	case o.lastWords != nil && (o.lastWords.ofAPIServer || (o.text == 1 && o.objects == 0 && !o.records && guess.IsToolError)):
		guess = o.lastWords.guess()
	case o.kubelet:
		guess = input.Guess{What: "a kubelet's log in which no pod starts or keeps failing, and the kubelet does not die"}
	case o.objects > 0 && !o.records:
		otherwise.What = "manifests with no status, or objects of other kinds than pods, workloads, releases and Events"
	case o.records || o.others > 0:
		otherwise.What = "the log of another program than kube-apiserver, etcd or the kubelet"
	case o.text > 0:
		otherwise.What = "text that is neither a log nor kubectl's output"
	case o.binary > 0:
		otherwise.What = "binary data"
	default:
		return input.Damage{Path: path.Name, Cause: ErrEmpty}
	}
	cause := fmt.Errorf("%w%s", ErrUnusable, guess.Explain(otherwise))
	return input.Damage{Path: path.Name, Cause: cause, Harmless: guess.IsHarmless || (o.objects > 0 && o.text+o.binary == 0)}
}
