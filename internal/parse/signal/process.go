package signal

import (
	"bytes"
	"path"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	// firstTracingMinor is the first release whose traces say when each step ended, and lastTracingMinor the last that
	// logs them at default verbosity.
	firstTracingMinor, lastTracingMinor = 19, 30
	// lastKubeletVersionMinor is the last release whose kubelet and kube-proxy word their version as the apiserver does.
	lastKubeletVersionMinor = 20
	tracingVerbosity        = 2
	maxVersionLength        = 64
)

// process is the state of one run of kube-apiserver or etcd.
type process struct {
	Phase phase `json:"phase,omitempty"`
	// Since is when the phase began.
	Since instant `json:"since,omitempty"`
	// Step is the last line of its start that was read.
	Step startStep `json:"step,omitempty"`
	// Launched is true if its start had a line before the version.
	Launched bool `json:"launched,omitempty"`
	// PID is the ID in the lines of its start, or 0.
	PID int `json:"pid,omitempty"`
	// StoppedInStart is true if it was told to stop before it served. It finishes its start first.
	StoppedInStart bool `json:"stoppedInStart,omitempty"`
	// Obstacle is what would explain a failed start.
	Obstacle obstacle `json:"obstacle,omitzero"`
	// Crash is the reason that has been emitted, and Reaped is true once systemd has seen it exit.
	Crash  v1alpha1.CrashReason `json:"crash,omitempty"`
	Reaped bool                 `json:"reaped,omitempty"`

	Boot    boot   `json:"boot,omitempty"`
	Tracing bool   `json:"tracing,omitempty"`
	Replay  replay `json:"replay,omitzero"`
	// BuiltIn are the groups that it listed before serving and that are not known as Kubernetes' own.
	BuiltIn []string `json:"builtIn,omitempty"`
	// EarlyFailures are failures to reach etcd during start-up that may yet turn out to be noise.
	EarlyFailures []instant `json:"earlyFailures,omitempty"`
	// EarlyMembers has the member of each, where that is known.
	EarlyMembers []string `json:"earlyMembers,omitempty"`
	// EtcdLate is true once they have gone on too long for that.
	EtcdLate bool     `json:"etcdLate,omitempty"`
	Overlaps overlaps `json:"overlaps,omitzero"`
	Member   member   `json:"member,omitzero"`
}

// phase is empty in a log whose beginning is gone.
type phase string

const (
	phaseStarting phase = "Starting"
	phaseServing  phase = "Serving"
	phaseStopping phase = "Stopping"
	phaseCrashed  phase = "Crashed"
)

// startStep is one of the lines by which a start is known, in the order in which they come. Any one is enough, so that
// a release may reword the others.
type startStep int

const (
	stepK3s startStep = iota + 1
	stepExternalHost
	stepVersion
	stepReconciler
)

type boot string

const (
	bootFirst   boot = "First"
	bootRestart boot = "Restart"
)

func (p *Parser) enter(phase phase) {
	p.state.Process.Phase, p.state.Process.Since = phase, p.now
	p.state.Process.EarlyFailures, p.state.Process.EarlyMembers = nil, nil
}

// flag reads the flags that are listed from -v=1 up. They come in alphabetical order, --v before --vmodule.
func (p *Parser) flag(e *logfmt.Entry) {
	message := e.Message()
	if hasPrefix(message, "FLAG: --etcd-servers=") {
		p.etcdServers(e)
	}
	if level, ok := cutPrefix(message, `FLAG: --v="`); ok {
		n, _, _ := logfmt.CutNumber(level)
		p.state.Verbose = n >= tracingVerbosity
	}
	if modules, ok := cutPrefix(message, `FLAG: --vmodule="`); ok {
		for module := range bytes.SplitSeq(modules, []byte(",")) {
			pattern, level, _ := cutByte(module, '=')
			if match, _ := path.Match(string(pattern), "trace"); match {
				n, _, _ := logfmt.CutNumber(level)
				p.state.Verbose = p.state.Verbose || n >= tracingVerbosity
				return
			}
		}
	}
}

// startUp reads the first lines of a process.
func (p *Parser) startUp(e *logfmt.Entry) {
	process := &p.state.Process
	version, unmistakable := versionIn(e)
	switch message := e.Message(); {
	case hasPrefix(message, "external host was not specified"):
		p.reach(stepExternalHost, release{})
	case hasPrefix(message, shuttingDown):
		p.shutdownLine(e)
	case version.text == nil:
	case unmistakable, process.Step == stepExternalHost:
		p.reach(stepVersion, version)
	case process.Launched && process.Phase != phaseCrashed && process.Phase != phaseStopping:
		// The apiserver would have begun with its earlier line again, so this is another component in the same log.
	case hasPrefix(message, "Version: "), string(message) == "Build information":
		p.reach(stepVersion, version)
	}
}

// instance reads a line that comes once in each start.
func (p *Parser) instance(e *logfmt.Entry) {
	if hasPrefix(e.Message(), "Using reconciler") {
		p.reach(stepReconciler, release{})
	} else {
		p.fatalMessage(e)
	}
}

// reach notes a step of a start. It begins a new process unless it follows the last step.
func (p *Parser) reach(step startStep, version release) {
	process := &p.state.Process
	switch {
	case p.inStart() && step > process.Step:
	case step < stepVersion:
		p.launch()
	default:
		p.beginProcess()
	}
	started := step >= stepVersion && process.Step < stepVersion
	process.Step = step
	if !started {
		return
	}
	p.emit(evidence.Started{At: p.at(), Version: string(version.text)})
	known := version.text != nil
	tooOld := known && version.minor < firstTracingMinor
	if !tooOld && (p.state.Verbose || (known && version.minor <= lastTracingMinor)) {
		p.tracing()
	}
	p.state.Verbose = false
}

// inStart reports whether the line is from a process that has begun, and has yet to serve.
func (p *Parser) inStart() bool {
	process := &p.state.Process
	return !p.otherPID() && (process.Phase == phaseStarting || (process.Phase == phaseStopping && process.StoppedInStart))
}

// otherPID reports whether the line is known to be from another process than the last start.
func (p *Parser) otherPID() bool {
	return p.pid != 0 && p.state.Process.PID != 0 && p.pid != p.state.Process.PID
}

func (p *Parser) beginProcess() {
	p.state = State{Zone: p.state.Zone, Verbose: p.state.Verbose, Process: process{PID: p.pid}}
	p.enter(phaseStarting)
}

// launch begins a process with a line that comes before its version.
func (p *Parser) launch() {
	p.beginProcess()
	p.state.Process.Launched = true
	p.emit(evidence.Launched{At: p.at()})
}

// release is a version of Kubernetes. The zero value is an unknown one.
type release struct {
	text  []byte
	minor int64
}

// versionIn reads "Version: v1.30.3+k3s1" or, from 1.38, a key "version". unmistakable is true if no other component
// logs such a line.
func versionIn(e *logfmt.Entry) (version release, unmistakable bool) {
	text, plain := cutPrefix(e.Message(), "Version: ")
	if !plain {
		text = e.Value("version")
	}
	version = parseRelease(text)
	return version, plain && version.minor > lastKubeletVersionMinor
}

func parseRelease(text []byte) release {
	text, _, _ = cutByte(text, ' ')
	number, build, hasBuild := cutByte(text, '+')
	digits, isV1 := cutPrefix(number, "v1.")
	minor, _, ok := logfmt.CutNumber(digits)
	if !ok || !isV1 || !ValidName(number) || (hasBuild && !ValidName(build)) || len(text) > maxVersionLength {
		return release{}
	}
	return release{text, minor}
}

func (p *Parser) tracing() {
	if !p.state.Process.Tracing {
		p.state.Process.Tracing = true
		p.emit(evidence.Tracing{At: p.at()})
	}
}

func (p *Parser) serving(e *logfmt.Entry) {
	message := e.Message()
	if hasPrefix(message, "Stopped listening on ") {
		p.shutdownLine(e)
	}
	address, ok := cutPrefix(message, "Serving securely on ")
	if !ok || p.state.Process.Phase == phaseServing {
		return
	}
	// In k3s and MicroK8s the controller managers and the scheduler say the same in the same log.
	address, _, _ = cutByte(address, ' ')
	if hasSuffix(address, ":10257") || hasSuffix(address, ":10258") || hasSuffix(address, ":10259") {
		return
	}
	current := &p.state.Process
	if (current.Phase == phaseStopping && !p.inStart()) || current.Phase == phaseCrashed {
		*current = process{}
	}
	if current.Phase != phaseStopping {
		p.enter(phaseServing)
	}
	// It has reached etcd, whatever stood in the way.
	current.StoppedInStart, current.Obstacle, current.PID = false, obstacle{}, p.pid
	current.Replay.begin(p.now)
	p.emit(evidence.Serving{At: p.at()})
}

// tookRequest notes a line that only a serving apiserver writes, in case the line that said so is missing.
func (p *Parser) tookRequest() {
	if p.state.Process.Phase == phaseStarting {
		p.enter(phaseServing)
	}
}

// priorityClasses tells a first boot from a restart: only on an empty etcd are the system classes created.
func (p *Parser) priorityClasses(e *logfmt.Entry) {
	switch message := e.Message(); {
	case hasPrefix(message, "created PriorityClass system-"):
		p.firstBoot()
	case hasPrefix(message, "all system priority classes are created"):
		p.tookRequest()
		if p.state.Process.Boot == "" {
			p.state.Process.Boot = bootRestart
		}
		p.state.Process.Replay.hooksRan(p.now)
	default:
		p.hookError(e)
	}
}

func (p *Parser) firstBoot() {
	p.tookRequest()
	if p.state.Process.Boot == "" {
		p.state.Process.Boot = bootFirst
		p.emit(evidence.FirstBoot{At: p.at()})
	}
}
