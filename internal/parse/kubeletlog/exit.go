package kubeletlog

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// exitReasons are tried in order. An exit message may quote a flag, so only its kind is kept.
var exitReasons = []struct {
	pattern *regexp.Regexp
	reason  v1alpha1.Subcause
}{
	{regexp.MustCompile(`(?i)swap on is not supported`), v1alpha1.SubKubeletSwap},
	{regexp.MustCompile(`cgroup driver.* is different from`), v1alpha1.SubKubeletCgroupDriver},
	{regexp.MustCompile(`host using cgroup v1`), v1alpha1.SubKubeletCgroupV1},
	{regexp.MustCompile(`too many open files|inotify_add_watch.*no space left`), v1alpha1.SubKubeletInotify},
	{regexp.MustCompile(`no space left on device`), v1alpha1.SubKubeletDiskFull},
	{regexp.MustCompile(`address already in use`), v1alpha1.SubKubeletPortInUse},
	{regexp.MustCompile(`CSINode`), v1alpha1.SubKubeletCSINode},
	{regexp.MustCompile(`(?i)load kubelet config file.*no such file`), v1alpha1.SubKubeletNotConfigured},
	{regexp.MustCompile(`(?i)unknown flag|kubelet flag|kubelet config(uration| file)|invalid configuration|feature gate|unknown 'kubernetes.io'`), v1alpha1.SubKubeletConfiguration},
	{regexp.MustCompile(`kubeconfig|kubelet\.conf|client CA file|client cert|certificate signing request`), v1alpha1.SubKubeletCredentials},
	{regexp.MustCompile(`CRI v1|RuntimeService|ImageService|container runtime|[Dd]ocker (daemon|version)|\.sock\b`), v1alpha1.SubKubeletRuntime},
	{regexp.MustCompile(`restore state from checkpoint`), v1alpha1.SubKubeletCheckpoint},
	{regexp.MustCompile(`invalid kernel flag|/proc/sys/|/dev/kmsg`), v1alpha1.SubKubeletKernelSettings},
	{regexp.MustCompile(`rootfs info|could not find device`), v1alpha1.SubKubeletFilesystem},
	{regexp.MustCompile(`(?i)cgroup|mountpoint for \w+ not found`), v1alpha1.SubKubeletCgroups},
}

// ownExitMessages begin the messages after which a kubelet exits, and no other program.
var ownExitMessages = []string{
	"Failed to start ContainerManager", "Failed to start cAdvisor", "Failed to run kubelet", "Failed to load kubelet config file",
	"Failed to parse kubelet flag", "Failed to validate kubelet flags", "Failed to initialize CSINode", "Failed to initialize internal modules",
}

// namesKubelet is at the start of an error with which a kubelet's command fails. The apiserver's may name a kubelet's certificate.
var namesKubelet = regexp.MustCompile(`(?i)^failed to (run|load|parse|validate|construct) kubelet`)

func isExitMessage(e *logfmt.Entry) bool {
	return e.Fatal() || e.MessageBegins(signal.CommandFailed) || e.MessageBegins("Failed to listen and serve") ||
		slices.ContainsFunc(ownExitMessages, e.MessageBegins)
}

func (r *Reader) exitMessage(e *logfmt.Entry) {
	message, cause := e.Message(), e.Value("err")
	if r.IsKubelet || namesKubelet.Match(message) || namesKubelet.Match(cause) || slices.ContainsFunc(ownExitMessages, e.MessageBegins) {
		r.runs.dies(reasonIn(slices.Concat(message, []byte(": "), cause)))
	}
}

func reasonIn(words []byte) v1alpha1.Subcause {
	for _, known := range exitReasons {
		if known.pattern.Match(words[:min(len(words), maxMessage)]) {
			return known.reason
		}
	}
	return ""
}

// Text takes a line that is no record.
func (r *Reader) Text(line []byte) {
	if cause, isError := bytes.CutPrefix(line, []byte("Error: ")); isError && namesKubelet.Match(cause) {
		r.runs.dies(reasonIn(cause))
	} else if ending, dies := signal.DeathIn(line); dies && r.IsKubelet && ending.Reason == v1alpha1.CrashPanic {
		r.runs.dies(v1alpha1.SubKubeletPanic)
	}
}

// Ends takes what systemd says of the kubelet's end.
func (r *Reader) Ends(ending signal.Ending) {
	switch l := &r.runs; {
	case ending.Reason == "":
	case ending.Reason == v1alpha1.CrashOOMKilled && l.stage == exited:
		l.reason = v1alpha1.SubKubeletOutOfMemory // This line follows the one about the signal.
	default:
		l.dies("")
		l.stage = exited
	}
}

// runs follows a kubelet from each start to its exit.
type runs struct {
	stage stage
	// began and latest are the first and the last record of the latest run.
	began, latest logfmt.Stamp

	isDead     bool
	reason     v1alpha1.Subcause
	firstDeath logfmt.Stamp
	deaths     int
	// lasted is the length of the last run that died.
	lasted time.Duration
}

type stage int

const (
	exited stage = iota
	running
	// dying is after its exit message, and before systemd has told of the exit.
	dying
)

const (
	// longStart is more than it takes a kubelet to find most reasons to exit.
	longStart = 30 * time.Second
	// longRun is more than it takes for any. It gives up on its CSINode after about 140 s.
	longRun = 5 * time.Minute
)

func (l *runs) runsAt(stamp logfmt.Stamp) {
	// Other goroutines log until the process is gone. systemd waits longer than this before it starts the next.
	const lastMoment = 50 * time.Millisecond
	if l.stage == dying && between(l.latest, stamp) < lastMoment {
		return
	}
	if l.stage != running {
		l.stage, l.began = running, stamp
	}
	l.latest = stamp
	// A log that is saved during a crash loop may end in a run that has yet to die.
	if l.isDead && (l.deaths == 1 || l.lasted > longStart || between(l.began, stamp) > l.lasted+time.Second) {
		l.isDead = false
	}
}

func (l *runs) dies(reason v1alpha1.Subcause) {
	if l.stage == dying {
		l.reason = cmp.Or(l.reason, reason)
		return
	}
	if l.lasted = 0; l.stage == running {
		l.lasted = between(l.began, l.latest)
	}
	if l.deaths == 0 || l.lasted > longRun || (reason != l.reason && reason != "") {
		l.deaths, l.firstDeath = 0, l.latest
	}
	l.stage, l.isDead, l.reason = dying, true, reason
	l.deaths++
}
