package signal

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// maxLearnedGroups bounds the built-in groups that a process can teach us, which are those of releases newer than ours.
const maxLearnedGroups = 16

// groupAdded reads "Adding GroupVersion keda.sh v1alpha1 to ResourceManager". The core group's name is empty.
func (p *Parser) groupAdded(e *logfmt.Entry) {
	rest, ok := cutPrefix(e.Message(), "Adding GroupVersion ")
	if !ok {
		return
	}
	name, rest, _ := cutByte(rest, ' ')
	_, rest, _ = cutByte(rest, ' ')
	if !hasPrefix(rest, "to ResourceManager") {
		return
	}
	group, added := p.addedGroup(name)
	switch process := &p.state.Process; {
	case !added:
	case process.Phase == phaseStarting:
		if len(process.BuiltIn) < maxLearnedGroups {
			process.BuiltIn = append(process.BuiltIn, group.name)
		}
	case process.Boot != bootFirst && process.Replay.holds(p.now):
		p.emit(evidence.GroupAdded{At: p.at(), Group: group.name, Replay: true})
	case !p.saved || group.added == 0 || p.now.since(group.added) <= evidence.InstallBurst:
		group.added = cmp.Or(group.added, p.now)
		p.emit(evidence.GroupAdded{At: p.at(), Group: group.name})
	}
}

// groupUsed reads "scaledobjects.keda.sh".
func (p *Parser) groupUsed(text []byte) {
	text, _, _ = cutByte(text, ' ')
	resource, name, _ := cutByte(text, '.')
	if group, added := p.addedGroup(name); added && ValidName(resource) {
		p.emit(evidence.GroupUsed{At: p.at(), Group: group.name, Resource: string(resource)})
	}
}

type knownGroup struct {
	name    string
	builtIn bool
	// added is its first line that was no replay.
	added instant
}

// addedGroup returns a group, and whether it is a valid one that is not built in.
func (p *Parser) addedGroup(name []byte) (*knownGroup, bool) {
	if len(name) == 0 {
		return nil, false
	}
	group := p.groups.get(name, lookUpGroup)
	if group.name == "" {
		p.refused++
		return nil, false
	}
	return group, !group.builtIn && !slices.Contains(p.state.Process.BuiltIn, group.name)
}

func lookUpGroup(name []byte) *knownGroup {
	if !ValidName(name) {
		return &knownGroup{}
	}
	return &knownGroup{name: string(name), builtIn: evidence.BuiltIn(string(name))}
}

func (p *Parser) serviceCreated(e *logfmt.Entry) {
	if string(e.Message()) != "allocated clusterIPs" {
		return
	}
	namespace, name, _ := cutByte(e.Value("service"), '/')
	switch service := Namespaced(namespace, name); service {
	case "":
		p.refused++
	case "default/kubernetes":
		p.firstBoot()
	default:
		p.tookRequest()
		p.emit(evidence.ServiceCreated{At: p.at(), Service: service})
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
	Began instant `json:"began,omitempty"`
	// Hooks and Syncing are true while the start-up hooks and the first listing of CRDs are outstanding.
	Hooks   bool    `json:"hooks,omitempty"`
	Syncing bool    `json:"syncing,omitempty"`
	Until   instant `json:"until,omitempty"`
}

func (r *replay) begin(now instant) { *r = replay{Began: now, Hooks: true, Syncing: r.Syncing} }

func (r *replay) hooksRan(now instant) { r.Hooks, r.Until = false, now.add(replayGrace) }

func (r *replay) synced(now instant) { r.Syncing, r.Until = false, now.add(replayGrace) }

// holds reports whether a group listed now is part of the replay, which it then prolongs.
func (r *replay) holds(now instant) bool {
	waiting := (r.Hooks || r.Syncing) && now.since(r.Began) < replayLimit
	if !waiting && now > r.Until {
		return false
	}
	r.Until = max(r.Until, now.add(replayPause))
	return true
}
