package kubeletlog

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// maxMessage is enough for the longest image name and the runtime's error after it.
const maxMessage = 2048

type pod struct {
	name     evidence.PodName
	failures []*failure
}

// failure is an evidence.PodFailure that is being gathered.
type failure struct {
	pod                        *pod
	container, reason, message string
	first, last                logfmt.Stamp
	count                      int
	longestPause               time.Duration
	// isOver is true if the pod has since started or been removed, or the container has got further.
	isOver bool
}

const (
	reasonMount   = "FailedMount"
	reasonSandbox = "FailedCreatePodSandBox"
	reasonNetwork = "NetworkNotReady"
)

// isWorthTelling is false for the one or two mounts that fail in any start, while the kubelet's caches fill.
func (f *failure) isWorthTelling() bool {
	const usual = 2
	return f.reason != reasonMount || f.count > usual || strings.HasPrefix(f.message, "unmounted")
}

// goesOnAt allows for a back-off that doubles. The kubelet tells of a failure at each try, and says nothing when one succeeds.
func (f *failure) goesOnAt(end logfmt.Stamp) bool {
	const shortest, longest = 20 * time.Second, 5 * time.Minute
	return !f.isOver && between(f.last, end) <= min(shortest+2*f.longestPause, longest)
}

var (
	podName = regexp.MustCompile(`^([a-z0-9-]{1,63})/([a-z0-9.-]{1,253})$`)
	// oldSyncError is the form up to Kubernetes 1.20.
	oldSyncError = regexp.MustCompile(`^Error syncing pod \S+ \("([a-z0-9.-]{1,253})_([a-z0-9-]{1,63})\(([^)]*)\)"\), skipping: (.*)`)
	failedAction = regexp.MustCompile(`failed to "(StartContainer|CreatePodSandbox)" for "([^"]{1,400})" with (\w{1,63})(?:: ("(?:\\.|[^"\\])*"))?`)
	mountOfPod   = regexp.MustCompile(`pod "[^"]+" \(UID: "([^"]{1,64})"\)`)
)

// podIn returns the pod that a record's key "pod" names.
func podIn(e *logfmt.Entry) (evidence.PodName, bool) {
	found := podName.FindSubmatch(e.Value("pod"))
	if found == nil {
		return evidence.PodName{}, false
	}
	return evidence.PodName{Namespace: string(found[1]), Name: string(found[2])}, true
}

// podCalled returns nil if there is no room for another.
func (r *Reader) podCalled(name evidence.PodName, uid []byte) *pod {
	if r.pods == nil {
		r.pods, r.byUID = map[evidence.PodName]*pod{}, map[string]*pod{}
	}
	p := r.pods[name]
	if p == nil {
		if len(r.pods) == MaxPods {
			r.IsFull = true
			return nil
		}
		p = &pod{name: name}
		r.pods[name] = p
	}
	const maxUID = 64
	if len(uid) > 0 && len(uid) <= maxUID && len(r.byUID) < 2*MaxPods && r.byUID[string(uid)] != p {
		r.byUID[string(uid)] = p
	}
	return p
}

func (p *pod) endFailures() {
	if p == nil {
		return
	}
	for _, f := range p.failures {
		f.isOver = true
	}
}

func (r *Reader) startUp(e *logfmt.Entry) {
	name, isNamed := podIn(e)
	// At first the key had a dot.
	up := evidence.PodStartUp{Pod: name, Created: cmp.Or(timeIn(e, "podCreationTimestamp"), timeIn(e, "pod.CreationTimestamp"))}
	running := timeIn(e, "observedRunningTime")
	if !isNamed || up.Created.IsZero() || running.IsZero() {
		return
	}
	r.LocalTime = running
	r.pods[name].endFailures()
	up.Created, up.Running = up.Created.UTC(), running.UTC()
	if began, ended := timeIn(e, "firstStartedPulling"), timeIn(e, "lastFinishedPulling"); !began.IsZero() && ended.After(began) {
		up.Pull, up.PullEnded = ended.Sub(began), ended.UTC()
	} else if total, err := time.ParseDuration(string(e.Value("totalImagesPullingTime"))); err == nil && total >= time.Second {
		up.Pull, up.PullEnded = total.Round(time.Second), up.Running
	}
	if len(r.startUps) == MaxPods {
		r.IsFull = true
		return
	}
	r.startUps = append(r.startUps, up)
}

// timeIn reads a time as Go prints it, in its own zone and in whole seconds. The year 1 stands for "never".
func timeIn(e *logfmt.Entry, key string) time.Time {
	const words = 3 // The name of the zone and the monotonic clock follow.
	fields := bytes.Fields(e.Value(key))
	at, err := time.Parse("2006-01-02 15:04:05 -0700", string(bytes.Join(fields[:min(len(fields), words)], []byte(" "))))
	if err != nil || at.Year() <= 1 {
		return time.Time{}
	}
	return at.Truncate(time.Second)
}

func (r *Reader) syncError(e *logfmt.Entry) {
	if !e.MessageBegins("Error syncing pod") {
		return
	}
	var p *pod
	var text []byte
	if name, isNamed := podIn(e); isNamed {
		p, text = r.podCalled(name, e.Value("podUID")), e.Value("err")
	} else if found := oldSyncError.FindSubmatch(e.Message()); found != nil {
		p, text = r.podCalled(evidence.PodName{Namespace: string(found[2]), Name: string(found[1])}, found[3]), found[4]
	}
	switch {
	case p == nil:
	case bytes.HasPrefix(text, []byte("network is not ready")):
		r.failed(p, "", reasonNetwork, string(text))
	case bytes.HasPrefix(text, []byte("unmounted volumes=")) && !bytes.HasSuffix(text, []byte("context canceled")):
		r.failed(p, "", reasonMount, string(text))
	default:
		const maxContainers = 16
		for _, found := range failedAction.FindAllSubmatch(text, maxContainers) {
			message, _ := strconv.Unquote(string(found[4]))
			if string(found[1]) == "CreatePodSandbox" {
				r.failed(p, "", reasonSandbox, message)
			} else {
				r.failed(p, string(found[2]), string(found[3]), message)
			}
		}
	}
}

// volumeOfPod learns a pod's namespace, which the error of a mount lacks.
func (r *Reader) volumeOfPod(e *logfmt.Entry) {
	if name, isNamed := podIn(e); isNamed {
		if found := mountOfPod.FindSubmatch(e.Message()); found != nil {
			r.podCalled(name, found[1])
		}
	}
}

func (r *Reader) mountError(e *logfmt.Entry) {
	_, text, _ := bytes.Cut(e.Message(), []byte(" Error: "))
	if found := mountOfPod.FindSubmatch(text); found != nil && r.byUID[string(found[1])] != nil && bytes.HasPrefix(text, []byte("MountVolume.")) {
		r.failed(r.byUID[string(found[1])], "", reasonMount, string(text))
	}
}

func (r *Reader) podRemoved(e *logfmt.Entry) {
	if e.MessageBegins("Cleaned up orphaned pod volumes dir") {
		r.byUID[string(e.Value("podUID"))].endFailures()
	}
}

// failed notes a try at the time of the latest record.
func (r *Reader) failed(p *pod, container, reason, message string) {
	var same *failure
	for _, f := range p.failures {
		switch {
		case f.container == container && stepOf(f.reason) == stepOf(reason):
			same = f
		case f.container == container, f.container == "":
			f.isOver = true
		}
	}
	const maxOfOnePod = 32
	if same == nil {
		if len(r.failures) == MaxPods || len(p.failures) == maxOfOnePod {
			r.IsFull = r.IsFull || len(r.failures) == MaxPods
			return
		}
		same = &failure{pod: p, container: container, first: r.Last, last: r.Last}
		p.failures, r.failures = append(p.failures, same), append(r.failures, same)
	}
	if same.reason == "" || tellsCause(reason, message) || !tellsCause(same.reason, same.message) {
		same.reason, same.message = reason, strings.Clone(message[:min(len(message), maxMessage)])
	}
	same.longestPause = max(same.longestPause, between(same.last, r.Last))
	same.last, same.isOver = r.Last, false
	same.count++
}

// stepOf is the same for the reasons between which one failure goes back and forth.
func stepOf(reason string) string {
	switch reason {
	case "ImagePullBackOff":
		return "ErrImagePull"
	case "RunContainerError":
		return "CrashLoopBackOff"
	}
	return reason
}

// tellsCause is false for a back-off or a timeout, which only says that an earlier try failed.
func tellsCause(reason, message string) bool {
	return !strings.HasSuffix(reason, "BackOff") && !strings.HasPrefix(message, "unmounted")
}
