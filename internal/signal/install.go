package signal

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/component"
	"github.com/bootreport/bootreport/internal/logfmt"
)

// maxLearnedGroups bounds the built-in groups that a process can teach us, which are those of releases newer than ours.
const maxLearnedGroups = 16

// groupAdded reads "Adding GroupVersion keda.sh v1alpha1 to ResourceManager". The core group's name is empty.
func (p *Parser) groupAdded(e *logfmt.Entry) {
	rest, ok := cutPrefix(e.Message(), "Adding GroupVersion ")
	if !ok {
		return
	}
	groupVersion, _, ok := cut(rest, " to ResourceManager")
	name, _, named := cut(groupVersion, " ")
	if !ok || !named || !validName(name) {
		return
	}
	group, process := string(name), &p.state.Process
	switch {
	case p.builtIn(group):
	case process.Phase == phaseStarting:
		if len(process.BuiltIn) < maxLearnedGroups {
			process.BuiltIn = append(process.BuiltIn, group)
		}
	default:
		p.emit(GroupAdded{At: p.at(), Group: group, Replay: process.Boot != bootFirst && process.Replay.holds(p.now)})
	}
}

// groupUsed reads "scaledobjects.keda.sh".
func (p *Parser) groupUsed(text []byte) {
	text, _, _ = cut(text, " ")
	resource, name, _ := cut(text, ".")
	if !validName(resource) || !validName(name) {
		return
	}
	if group := string(name); !p.builtIn(group) {
		p.emit(GroupUsed{At: p.at(), Group: group, Resource: string(resource)})
	}
}

func (p *Parser) builtIn(group string) bool {
	return component.BuiltIn(group) || slices.Contains(p.state.Process.BuiltIn, group)
}

func (p *Parser) serviceCreated(e *logfmt.Entry) {
	if string(e.Message()) != "allocated clusterIPs" {
		return
	}
	namespace, name, _ := cut(e.Value("service"), "/")
	switch service := namespaced(namespace, name); service {
	case "":
	case "default/kubernetes":
		p.firstBoot()
	default:
		p.tookRequest()
		p.emit(ServiceCreated{At: p.at(), Service: service})
	}
}

func (p *Parser) crdSync(e *logfmt.Entry) {
	switch message := e.Message(); {
	case hasPrefix(message, "waiting for initial CRD sync"):
		p.state.Process.Replay.Syncing = true
	case hasPrefix(message, "initial CRD sync complete"):
		p.state.Process.Replay.synced(p.now)
	}
}

const (
	// replayGrace is how long a replay may outlast the lines that end start-up. It has been seen on either side of them.
	replayGrace = 2 * time.Second
	// replayPause is the longest silence within a replay. Thousands of CRDs take seconds, but come without a break.
	replayPause = 100 * time.Millisecond
	// replayLimit ends the wait for lines that do not come.
	replayLimit = time.Minute
)

// replay is the stretch in which a starting apiserver lists the groups that exist already. No line marks its end.
type replay struct {
	Began time.Time `json:"began,omitzero"`
	// Hooks and Syncing are true while the start-up hooks and the first listing of CRDs are outstanding.
	Hooks   bool      `json:"hooks,omitempty"`
	Syncing bool      `json:"syncing,omitempty"`
	Until   time.Time `json:"until,omitzero"`
}

func (r *replay) begin(now time.Time) { *r = replay{Began: now, Hooks: true, Syncing: r.Syncing} }

func (r *replay) hooksRan(now time.Time) { r.Hooks, r.Until = false, now.Add(replayGrace) }

func (r *replay) synced(now time.Time) { r.Syncing, r.Until = false, now.Add(replayGrace) }

// holds reports whether a group listed now is part of the replay, which it then prolongs.
func (r *replay) holds(now time.Time) bool {
	waiting := (r.Hooks || r.Syncing) && now.Sub(r.Began) < replayLimit
	if !waiting && now.After(r.Until) {
		return false
	}
	if until := now.Add(replayPause); until.After(r.Until) {
		r.Until = until
	}
	return true
}
