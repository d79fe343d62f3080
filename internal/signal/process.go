package signal

import (
	"bytes"
	"path"

	"github.com/bootreport/bootreport/internal/logfmt"
)

const (
	// lastTracingMinor is the last release that logs slow requests at default verbosity.
	lastTracingMinor = 30
	tracingVerbosity = 2
	maxVersionLength = 64
)

// process is the state of one run of kube-apiserver or etcd.
type process struct {
	Phase phase `json:"phase,omitempty"`
	// Since is when the phase began.
	Since   instant `json:"since,omitempty"`
	Boot    boot    `json:"boot,omitempty"`
	Tracing bool    `json:"tracing,omitempty"`
	Replay  replay  `json:"replay,omitzero"`
	// BuiltIn are the groups that it listed before serving and that are not known as Kubernetes' own.
	BuiltIn []string `json:"builtIn,omitempty"`
	// EarlyFailures are failures to reach etcd during start-up that may yet turn out to be noise.
	EarlyFailures []instant `json:"earlyFailures,omitempty"`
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
)

type boot string

const (
	bootFirst   boot = "First"
	bootRestart boot = "Restart"
)

func (p *Parser) enter(phase phase) {
	p.state.Process.Phase, p.state.Process.Since = phase, p.now
	p.state.Process.EarlyFailures = nil
}

// flag reads the flags that are listed from -v=1 up. They come in alphabetical order, --v before --vmodule.
func (p *Parser) flag(e *logfmt.Entry) {
	message := e.Message()
	if level, ok := cutPrefix(message, `FLAG: --v="`); ok {
		n, _, _ := cutNumber(level)
		p.state.Verbose = n >= tracingVerbosity
	}
	if modules, ok := cutPrefix(message, `FLAG: --vmodule="`); ok {
		for module := range bytes.SplitSeq(modules, []byte(",")) {
			pattern, level, _ := cutByte(module, '=')
			if match, _ := path.Match(string(pattern), "trace"); match {
				n, _, _ := cutNumber(level)
				p.state.Verbose = p.state.Verbose || n >= tracingVerbosity
				return
			}
		}
	}
}

func (p *Parser) version(e *logfmt.Entry) {
	version, minor, ok := parseVersion(e.Message())
	if !ok {
		return
	}
	verbose := p.state.Verbose
	p.state = State{Zone: p.state.Zone}
	p.enter(phaseStarting)
	p.emit(Started{At: p.at(), Version: string(version)})
	if verbose || minor <= lastTracingMinor {
		p.tracing()
	}
}

// parseVersion reads "Version: v1.30.3+k3s1".
func parseVersion(message []byte) (version []byte, minor int64, ok bool) {
	version, ok = cutPrefix(message, "Version: ")
	if !ok {
		return nil, 0, false
	}
	version, _, _ = cutByte(version, ' ')
	release, build, hasBuild := cutByte(version, '+')
	digits, isV1 := cutPrefix(release, "v1.")
	minor, _, ok = cutNumber(digits)
	return version, minor, ok && isV1 && validName(release) && (!hasBuild || validName(build)) && len(version) <= maxVersionLength
}

func (p *Parser) tracing() {
	if !p.state.Process.Tracing {
		p.state.Process.Tracing = true
		p.emit(Tracing{p.at()})
	}
}

func (p *Parser) serving(e *logfmt.Entry) {
	address, ok := cutPrefix(e.Message(), "Serving securely on ")
	if !ok || p.state.Process.Phase == phaseServing {
		return
	}
	// In k3s and MicroK8s the controller managers and the scheduler say the same in the same log.
	address, _, _ = cutByte(address, ' ')
	if hasSuffix(address, ":10257") || hasSuffix(address, ":10258") || hasSuffix(address, ":10259") {
		return
	}
	if p.state.Process.Phase == phaseStopping {
		p.state.Process = process{}
	}
	p.enter(phaseServing)
	p.state.Process.Replay.begin(p.now)
	p.emit(Serving{p.at()})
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
	}
}

func (p *Parser) firstBoot() {
	p.tookRequest()
	if p.state.Process.Boot == "" {
		p.state.Process.Boot = bootFirst
		p.emit(FirstBoot{p.at()})
	}
}

func (p *Parser) stopping() {
	if p.state.Process.Phase != phaseStopping {
		p.enter(phaseStopping)
		p.emit(Stopping{p.at()})
	}
}
