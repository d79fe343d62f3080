package signal

import (
	"bytes"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	shuttingDown = "Shutting down"
	// stopSignPause is the least time between two MaybeStopping facts. A shutdown has dozens of such lines.
	stopSignPause = 10 * time.Second
	// oneCrash is the most that lies between the lines of one crash.
	oneCrash = 2 * time.Second
)

func (p *Parser) stopping() {
	if p.state.Process.Phase != phaseStopping {
		p.enter(phaseStopping)
		p.emit(evidence.Stopping{At: p.at()})
	}
}

// stopSign reads a line of a shutdown other than its first, which the tail of a log may have lost.
func (p *Parser) stopSign(e *logfmt.Entry) {
	phase := p.state.Process.Phase
	// From 1.33, one controller shuts down in every start.
	routine := contains(e.Message(), "service-cidr")
	if p.saved && (phase == "" || phase == phaseServing) && !routine && p.now.since(p.lastStopSign).Abs() >= stopSignPause {
		p.lastStopSign = p.now
		p.emit(evidence.MaybeStopping{At: p.at()})
	}
}

// lastWords are the beginnings of the messages with which the apiserver exits. JSON has no severity to tell them by.
var lastWords = []string{"command failed", "PostStartHook ", "Error creating leases"}

func (p *Parser) fatalMessage(e *logfmt.Entry) {
	message := e.Message()
	if slices.ContainsFunc(lastWords, func(words string) bool { return hasPrefix(message, words) }) && !hasSuffix(message, "disabled") {
		p.fatal(e)
	}
}

// crashReasons are tried in order.
var crashReasons = []struct {
	reason  v1alpha1.CrashReason
	phrases []string
}{
	{v1alpha1.CrashPostStartHookFailed, []string{"PostStartHook "}},
	{v1alpha1.CrashPortInUse, []string{"address already in use"}},
	{v1alpha1.CrashLeaderElectionLost, []string{"leaderelection lost", "leader election lost"}},
}

// fatal reads the last words of a process. They may quote its flags, so only their kind is kept.
func (p *Parser) fatal(e *logfmt.Entry) {
	words := slices.Concat(e.Message(), e.Value("err"))
	// The apiserver gives up on etcd after 20 s of trying. 1.37 puts more words between these two.
	if contains(words, "error creating storage factory: ") && contains(words, "context deadline exceeded") {
		p.admitEarlyFailures()
		p.emit(evidence.EtcdFailed{At: p.at(), Cause: v1alpha1.EtcdUnreachable})
		p.crashed(v1alpha1.CrashEtcdUnreachable)
		return
	}
	for _, known := range crashReasons {
		if slices.ContainsFunc(known.phrases, func(phrase string) bool { return contains(words, phrase) }) {
			p.crashed(known.reason)
			return
		}
	}
	// A shutdown that only ran its course fails with "context canceled", if at all.
	if p.state.Process.Phase == phaseStopping && hasPrefix(words, "command failed") && !contains(words, "cancel") {
		p.enter(phaseServing)
	}
	p.crashed(v1alpha1.CrashFatalError)
}

// crashed emits a crash, unless the process was stopping anyway or this one has been emitted.
func (p *Parser) crashed(reason v1alpha1.CrashReason) {
	process := &p.state.Process
	lasted := p.now.since(process.Since).Abs()
	toldAgain := reason == v1alpha1.CrashExited || reason == v1alpha1.CrashKilled || lasted < oneCrash
	switch {
	case process.Phase == phaseStopping && lasted < stopPatience:
	case process.Phase == phaseCrashed && toldAgain && reason != v1alpha1.CrashOOMKilled:
	case p.origin.Etcd:
		p.enter(phaseCrashed)
		p.emit(evidence.EtcdFailed{At: p.at(), Cause: v1alpha1.EtcdCrashed})
	default:
		p.enter(phaseCrashed)
		p.state.Verbose = false
		p.emit(evidence.Crashed{At: p.at(), Reason: reason})
	}
}

// Ending is the end of a process, as told by a line that is no record of its log. Crash is empty for a planned stop.
type Ending struct{ Crash v1alpha1.CrashReason }

// Ends takes an Ending that came at a Unix time in microseconds.
func (p *Parser) Ends(ending Ending, unixMicro int64) {
	p.now = instant(unixMicro)
	switch {
	case ending.Crash != "":
		p.crashed(ending.Crash)
	case p.origin.Etcd:
		p.enter(phaseStopping)
	default:
		p.stopping()
	}
}

// bareDeaths begin the lines that Go and cobra write as a process dies. Not every "Error: " will do, since the output
// of a CI job has other programs' too.
var bareDeaths = []wordedEnding{
	{"panic: ", v1alpha1.CrashPanic},
	{"fatal error: ", v1alpha1.CrashPanic},
	{"Error: failed to create listener", v1alpha1.CrashPortInUse},
	{"Error: context deadline exceeded", v1alpha1.CrashFatalError},
	{"Error: unknown flag", v1alpha1.CrashFatalError},
}

// systemdEndings are what systemd says after the name of a unit.
var systemdEndings = []wordedEnding{
	{"Failed with result 'oom-kill'", v1alpha1.CrashOOMKilled},
	{"Main process exited, code=killed", v1alpha1.CrashKilled},
	{"Main process exited, code=exited, status=0/", ""},
	{"Main process exited", v1alpha1.CrashExited},
	{"Deactivated successfully", ""},
	{"Succeeded", ""},
}

type wordedEnding struct {
	prefix string
	crash  v1alpha1.CrashReason
}

func endingOf(text []byte, known []wordedEnding) (Ending, bool) {
	for _, worded := range known {
		if hasPrefix(text, worded.prefix) {
			return Ending{worded.crash}, true
		}
	}
	return Ending{}, false
}

// DeathIn reads a line without a header that a process writes as it dies.
func DeathIn(text []byte) (Ending, bool) {
	if logfmt.Sequel(text) {
		return Ending{}, false
	}
	return endingOf(text, bareDeaths)
}

// Unit is what systemd calls a unit, in lower case: its name, or before version 250 perhaps only its description.
type Unit string

// SystemdEnding reads a message of systemd's about the end of a unit.
func SystemdEnding(message []byte) (Ending, Unit, bool) {
	if rest, ok := cutPrefix(message, "Stopping "); ok {
		unit, _, _ := cut(bytes.TrimRight(rest, ". "), " - ")
		unit, _ = cutSuffix(unit, ".service")
		return Ending{}, Unit(bytes.ToLower(unit)), true
	}
	unit, event, _ := cut(message, ".service: ")
	ending, ends := endingOf(event, systemdEndings)
	if !ends {
		return Ending{}, "", false
	}
	return ending, Unit(bytes.ToLower(unit)), true
}

// unitDescriptions are for programs whose unit's description is not their name.
var unitDescriptions = map[string]string{"k3s": "lightweight kubernetes", "kube-apiserver": "kubernetes api server"}

// Runs reports whether it is the unit of a program. k3s-backup is not that of k3s.
func (u Unit) Runs(program string) bool {
	names := []string{program, program + "-server", "snap." + program, "service for snap application " + program, unitDescriptions[program]}
	return program != "" && u != "" && slices.Contains(names, string(u))
}
