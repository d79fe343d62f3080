package signal

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	shuttingDown = "Shutting down"
	// shutdownLinePause is the least time between two MaybeStopping facts. A shutdown has dozens of such lines.
	shutdownLinePause = 10 * time.Second
	// oneCrash is the most that lies between the lines of one crash.
	oneCrash = 2 * time.Second
)

func (p *Parser) stopping() {
	if process := &p.state.Process; process.Phase != phaseStopping {
		process.StoppedInStart = process.Phase == phaseStarting
		p.enter(phaseStopping)
		p.emit(evidence.Stopping{At: p.at()})
	}
}

// shutdownLine reads a line of a shutdown other than its first, which the tail of a log may have lost.
func (p *Parser) shutdownLine(e *logfmt.Entry) {
	phase := p.state.Process.Phase
	// From 1.33, one controller shuts down in every start.
	routine := contains(e.Message(), "service-cidr")
	if p.saved && (phase == "" || phase == phaseServing) && !routine && p.now.since(p.lastShutdownLine).Abs() >= shutdownLinePause {
		p.lastShutdownLine = p.now
		p.emit(evidence.MaybeStopping{At: p.at()})
	}
}

// CommandFailed is the message with which every component of Kubernetes reports the error that ends it.
const CommandFailed = "command failed"

// lastWords are the beginnings of the messages with which the apiserver exits. JSON has no severity to tell them by.
var lastWords = []string{CommandFailed, "PostStartHook ", "Error creating leases"}

func (p *Parser) fatalMessage(e *logfmt.Entry) {
	message := e.Message()
	if slices.ContainsFunc(lastWords, func(words string) bool { return hasPrefix(message, words) }) && !hasSuffix(message, "disabled") {
		p.fatal(e)
	}
}

// fatal reads the last words of a process.
func (p *Parser) fatal(e *logfmt.Entry) {
	words, returned := e.Message(), hasPrefix(e.Message(), CommandFailed)
	if err := e.Value("err"); returned && len(err) > 0 {
		words = err
	} else if len(err) > 0 {
		words = slices.Concat(words, []byte(": "), err)
	}
	p.ends(endingIn(words, returned))
	if e.Continues() {
		p.await(lastWordsRecord)
	}
}

// Ending is the end of a process. Its Reason is empty for a planned stop.
type Ending struct {
	evidence.Crash
	// returned is true if the program's command returned an error, which it does once in each process.
	returned bool
	// canceled and timedOut are true if that error says no more than so.
	canceled, timedOut bool
	// onlyInStart is true of words that any program in a CI job's output may write, or that a message may quote.
	onlyInStart bool
	// reaped is true of systemd's line about the exit, which also comes once for each process.
	reaped bool
}

// AsFirstLine returns it for the first line of a log that is known to be kube-apiserver's.
func (e Ending) AsFirstLine() Ending {
	e.onlyInStart = false
	return e
}

func endingIn(words []byte, returned bool) Ending {
	return Ending{
		Crash: crashIn(words), returned: returned, canceled: contains(words, "cancel"),
		timedOut: string(words) == deadlineExceeded || hasSuffix(words, "exited: "+deadlineExceeded) || hasSuffix(words, "exited "+deadlineExceeded),
	}
}

// Ends takes an Ending that a line without a header gave, at a Unix time in microseconds. pid is 0 if it is not known.
func (p *Parser) Ends(ending Ending, unixMicro int64, pid int) {
	p.now, p.pid = instant(unixMicro), pid
	mayServe := p.state.Process.Phase == phaseServing || p.state.Process.Phase == ""
	switch {
	case ending.onlyInStart && (p.origin.Etcd || (mayServe && !p.otherPID())):
	case ending.Reason != "":
		p.ends(ending)
	case p.origin.Etcd:
		p.enter(phaseStopping)
	default:
		p.stopping()
	}
}

// ends takes an end that nobody asked for.
func (p *Parser) ends(ending Ending) {
	process := &p.state.Process
	if !p.origin.Etcd && p.isOfNextStart(ending) {
		p.launch()
	}
	process.Reaped, process.PID = process.Reaped || ending.reaped, cmp.Or(process.PID, p.pid)
	crash, obstacle := ending.Crash, process.Obstacle
	switch {
	// Up to 1.27, an apiserver that gives up on etcd says only that a deadline passed.
	case crash.Reason == v1alpha1.CrashEtcdUnreachable,
		ending.timedOut && (process.Phase == phaseStarting || process.Phase == "" && obstacle.Cause != ""):
		p.admitEarlyFailures()
		p.emit(evidence.EtcdFailed{At: p.at(), Cause: v1alpha1.EtcdUnreachable})
		crash = evidence.Crash{Reason: v1alpha1.CrashEtcdUnreachable}
		if obstacle.Cause != v1alpha1.CrashByEtcd {
			crash = obstacle.explains(crash.Reason)
		}
	case crash.Reason == v1alpha1.CrashPostStartHookFailed && crash.Cause == "":
		crash.Cause, crash.Subject = obstacle.Cause, obstacle.Subject
	case crash.OnlyAtStart() && process.Phase == phaseServing:
		// It is another component's fault, in a process that runs them all.
		crash = evidence.Crash{Reason: v1alpha1.CrashFatalError}
	// A shutdown that only ran its course fails with "context canceled", if at all.
	case process.Phase == phaseStopping && ending.returned && !ending.canceled:
		p.enter(phaseServing)
	}
	p.crashed(crash)
}

// isOfNextStart reports whether an ending is all that a new process has logged. One whose flags are wrong may log no more.
func (p *Parser) isOfNextStart(ending Ending) bool {
	process := &p.state.Process
	if ending.reaped {
		return process.Reaped
	}
	switch process.Phase {
	case phaseStarting:
		return p.otherPID()
	case phaseServing:
		return p.otherPID() && ending.OnlyAtStart()
	case phaseStopping:
		return p.otherPID() || (ending.OnlyAtStart() && !process.StoppedInStart)
	case phaseCrashed:
		// In a container every process has the same ID.
		return p.otherPID() || ((ending.returned || ending.OnlyAtStart()) && p.now.since(process.Since) >= oneCrash)
	}
	return ending.OnlyAtStart() || (ending.returned && !ending.canceled && !ending.timedOut && ending.Reason != v1alpha1.CrashEtcdUnreachable)
}

// crashed emits a crash, unless the process was stopping anyway or this one has been emitted and no more is learned.
func (p *Parser) crashed(crash evidence.Crash) {
	process := &p.state.Process
	lasted := p.now.since(process.Since).Abs()
	toldAgain := crash.Reason == v1alpha1.CrashExited || crash.Reason == v1alpha1.CrashKilled || lasted < oneCrash
	switch {
	case process.Phase == phaseStopping && lasted < shutdownGrace:
	case process.Phase == phaseCrashed && toldAgain && !crash.SaysMoreThan(process.Crash):
	case p.origin.Etcd:
		p.enter(phaseCrashed)
		p.emit(evidence.EtcdFailed{At: p.at(), Cause: v1alpha1.EtcdCrashed})
	default:
		p.enter(phaseCrashed)
		process.Crash, p.state.Verbose = crash.Reason, false
		p.emit(evidence.Crashed{At: p.at(), Crash: crash})
	}
}

// DeathIn reads a line without a header that Go or cobra writes as a process dies. An error that is not known gives an
// Ending with a Reason too, but false.
func DeathIn(text []byte) (Ending, bool) {
	if hasPrefix(text, "panic: ") || hasPrefix(text, "fatal error: ") {
		return Ending{Crash: evidence.Crash{Reason: v1alpha1.CrashPanic}}, true
	}
	words, isError := cutPrefix(text, "Error: ")
	if !isError {
		return Ending{}, false
	}
	ending := endingIn(trimSpace(words), false)
	sure := ending.timedOut || hasPrefix(words, "unknown flag") || hasPrefix(words, "failed to create listener")
	ending.onlyInStart = !sure
	return ending, sure || ending.Reason != v1alpha1.CrashFatalError
}

// systemdEndings are what systemd says after the name of a unit.
var systemdEndings = []struct {
	prefix string
	reason v1alpha1.CrashReason
}{
	{"Failed with result 'oom-kill'", v1alpha1.CrashOOMKilled},
	{mainExited + ", code=killed", v1alpha1.CrashKilled},
	{mainExited + ", code=exited, status=0/", ""},
	{mainExited, v1alpha1.CrashExited},
	{"Deactivated successfully", ""},
	{"Succeeded", ""},
}

const mainExited = "Main process exited"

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
	// The systemd of RHEL 7 begins this message with a small letter.
	if rest, isOld := cutPrefix(event, "main process exited"); isOld {
		event = append([]byte(mainExited), rest...)
	}
	for _, known := range systemdEndings {
		if hasPrefix(event, known.prefix) {
			return Ending{Crash: evidence.Crash{Reason: known.reason}, reaped: hasPrefix(event, mainExited)}, Unit(bytes.ToLower(unit)), true
		}
	}
	return Ending{}, "", false
}

// unitDescriptions are for programs whose unit's description is not their name.
var unitDescriptions = map[string]string{"k3s": "lightweight kubernetes", "kube-apiserver": "kubernetes api server"}

// Runs reports whether it is the unit of a program. k3s-backup is not that of k3s.
func (u Unit) Runs(program string) bool {
	names := []string{program, program + "-server", "snap." + program, "service for snap application " + program, unitDescriptions[program]}
	return program != "" && u != "" && slices.Contains(names, string(u))
}
