package kubeletlog

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

// Ten seconds before New Year, so that every longer story crosses it.
var epoch = time.Date(2026, 12, 31, 23, 59, 50, 0, time.UTC)

func at(second float64, file, text string) string {
	return "E" + epoch.Add(time.Duration(second*float64(time.Second))).Format("0102 15:04:05.000000") + "     7 " + file + ":1] " + text
}

func other(second float64) string { return at(second, "status_manager.go", `"Something else"`) }

func syncError(second float64, err string) string {
	return at(second, "pod_workers.go", `"Error syncing pod, skipping" err=`+strconv.Quote(err)+` pod="shop/db-0" podUID="u1"`)
}

func cannotStart(second float64, reason, message string) string {
	return syncError(second, fmt.Sprintf(`failed to "StartContainer" for "db" with %s: %q`, reason, message))
}

func started(fields string) string {
	return at(61, "pod_startup_latency_tracker.go", `"Observed pod startup duration" pod="shop/db-0" `+fields+
		` observedRunningTime="2027-01-01 01:00:50.7 +0100 CET m=+35"`)
}

const created = `podCreationTimestamp="2027-01-01 00:59:50 +0100 CET"`

func read(isKubelet bool, lines ...string) evidence.KubeletLog {
	r := Reader{IsKubelet: isKubelet}
	for _, line := range lines {
		var e logfmt.Entry
		if ending, _, ends := signal.SystemdEnding([]byte(line)); ends {
			r.Ends(ending)
		} else if e.Parse([]byte(line)) {
			r.Record(&e)
		} else {
			r.Text([]byte(line))
		}
	}
	var clock logfmt.Clock
	clock.Near(epoch)
	return r.Log(clock)
}

func second(t time.Time) int { return int(t.Sub(epoch).Seconds()) }

func TestStartUps(t *testing.T) {
	const pulls = ` firstStartedPulling="2027-01-01 00:59:52.2 +0100 CET m=+3" lastFinishedPulling="2027-01-01 01:00:22.4 +0100 CET m=+33"`
	for line, want := range map[string]string{
		started(created + pulls): "0 to 60, pull 30s until 32",
		started(strings.Replace(created, "podC", "pod.C", 1) + pulls):                                   "0 to 60, pull 30s until 32",
		started(created + ` totalImagesPullingTime="55.2s"`):                                            "0 to 60, pull 55s until 60",
		started(created + ` totalImagesPullingTime="0s"`):                                               "0 to 60",
		started(created + ` firstStartedPulling="0001-01-01 00:00:00 +0000 UTC" lastFinishedPulling=x`): "0 to 60",
		`{"ts":1798761651000.1,"caller":"util/pod_startup_latency_tracker.go:104","msg":"Observed pod startup duration","v":0,` +
			`"pod":{"name":"db-0","namespace":"shop"},"podCreationTimestamp":"2026-12-31 23:59:50 +0000 UTC",` +
			`"observedRunningTime":"2027-01-01 00:00:50 +0000 UTC"}`: "0 to 60",
		started(pulls): "",
	} {
		var got string
		for _, up := range read(false, line).StartUps {
			if got = fmt.Sprint(second(up.Created), " to ", second(up.Running)); up.Pull > 0 {
				got += fmt.Sprint(", pull ", up.Pull, " until ", second(up.PullEnded))
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestFailures(t *testing.T) {
	pull := func(s float64) string { return cannotStart(s, "ErrImagePull", "not found") }
	backOff := func(s float64) string { return cannotStart(s, "ImagePullBackOff", "Back-off") }
	volume := at(0, "reconciler_common.go", `"operationExecutor.VerifyControllerAttachedVolume started for volume \"tls\" pod \"db-0\" (UID: \"u1\") " pod="shop/db-0"`)
	const mountError = `MountVolume.SetUp failed for volume "tls" pod "db-0" (UID: "u1") : secret "tls" not found`
	mount := func(s float64) string {
		return at(s, "nestedpendingoperations.go", `Operation for "x" failed. Error: `+mountError)
	}
	noCNI := func(s float64) string {
		return at(s, "kubelet.go", `"Container runtime network not ready" networkReady="NetworkReady=false reason:NetworkPluginNotReady"`)
	}
	for name, c := range map[string]struct {
		lines []string
		want  string
	}{
		"the node has no network": {[]string{noCNI(0), other(1), noCNI(5), noCNI(200), other(203)}, " NetworkNotReady () 0-200 goes on"},
		"its network comes":       {[]string{noCNI(0), noCNI(5), other(13)}, ""},
		"and goes again":          {[]string{noCNI(0), other(100), noCNI(200)}, " NetworkNotReady () 200-200 goes on"},

		"a back-off keeps the cause": {[]string{pull(0), backOff(1), backOff(14), other(30)}, "db ErrImagePull (not found) 0-14 goes on"},
		"then silence":               {[]string{pull(0), backOff(14), other(70)}, "db ErrImagePull (not found) 0-14"},
		"long pauses":                {[]string{backOff(0), backOff(90), other(200)}, "db ImagePullBackOff (Back-off) 0-90 goes on"},
		"then a start":               {[]string{pull(55), started(created)}, "db ErrImagePull (not found) 55-55"},
		"then its removal": {
			[]string{pull(0), at(1, "kubelet_volumes.go", `"Cleaned up orphaned pod volumes dir" podUID="u1" path="/x"`)},
			"db ErrImagePull (not found) 0-0",
		},
		"it gets further": {
			[]string{syncError(0, "network is not ready: no CNI"), pull(2), cannotStart(9, "CrashLoopBackOff", "10s")},
			" NetworkNotReady (network is not ready: no CNI) 0-0; db ErrImagePull (not found) 2-2; db CrashLoopBackOff (10s) 9-9 goes on",
		},
		"two containers": {
			[]string{syncError(0, `[failed to "StartContainer" for "a" with ErrImagePull: "x", failed to "StartContainer" for "b" with CrashLoopBackOff: "y"]`)},
			"a ErrImagePull (x) 0-0 goes on; b CrashLoopBackOff (y) 0-0 goes on",
		},
		"a sandbox": {
			[]string{syncError(0, `failed to "CreatePodSandbox" for "db-0_shop(u1)" with CreatePodSandboxError: "no IP"`)},
			" FailedCreatePodSandBox (no IP) 0-0 goes on",
		},
		"up to 1.20": {
			[]string{at(0, "pod_workers.go", `Error syncing pod u1 ("db-0_shop(u1)"), skipping: failed to "StartContainer" for "db" with ErrImagePull: "x"`)},
			"db ErrImagePull (x) 0-0 goes on",
		},
		"a mount": {
			[]string{volume, mount(0), mount(1), mount(2), syncError(3, "unmounted volumes=[tls]: timed out")},
			" FailedMount (" + mountError + ") 0-3 goes on",
		},
		"a mount that is a moment late": {[]string{volume, mount(0)}, ""},
		"a pod that is being deleted":   {[]string{syncError(0, "unmounted volumes=[tls]: context canceled"), syncError(1, `failed to "KillPodSandbox"`)}, ""},
	} {
		var told []string
		for _, f := range read(false, c.lines...).Failures {
			text := fmt.Sprintf("%s %s (%s) %d-%d", f.Container, f.Reason, f.Message, second(f.First), second(f.Last))
			if f.GoesOn {
				text += " goes on"
			}
			told = append(told, text)
		}
		if got := strings.Join(told, "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func commandFailed(second float64, err string) string {
	return at(second, "run.go", `"command failed" err=`+strconv.Quote(err))
}

func exitOf(log evidence.KubeletLog) string {
	if log.Exit == nil {
		return "alive"
	}
	return fmt.Sprint(strings.TrimPrefix(string(log.Exit.Reason), "Kubelet"), " ", log.Exit.Count)
}

func TestLives(t *testing.T) {
	const exit = "kubelet.service: Main process exited, code=exited, status=1/FAILURE"
	swap := func(s float64) string {
		return commandFailed(s, "failed to run Kubelet: running with swap on is not supported")
	}
	unconfigured := func(s float64) string {
		return commandFailed(s, "failed to load kubelet config file: no such file or directory")
	}
	const badFlag = "Error: failed to parse kubelet flag: unknown flag: --network-plugin"
	for name, c := range map[string]struct {
		lines []string
		want  string
	}{
		"at every start":           {[]string{other(0), swap(1), exit, other(10), swap(11), exit}, "Swap 2"},
		"without systemd":          {[]string{swap(1), swap(11), swap(21)}, "Swap 3"},
		"with a line as it exits":  {[]string{swap(1), other(1.001), exit}, "Swap 1"},
		"saved just after a start": {[]string{other(0), swap(2), exit, other(10), swap(12), exit, other(20), other(21)}, "Swap 2"},
		"until kubeadm has run":    {[]string{unconfigured(0), exit, unconfigured(10), exit, other(15), other(17)}, "alive"},
		"for a new reason":         {[]string{unconfigured(0), exit, unconfigured(10), exit, swap(20), exit}, "Swap 1"},
		"once":                     {[]string{other(0), swap(1), exit, other(10)}, "alive"},
		"before it logs":           {[]string{badFlag, "Usage:", exit, badFlag, exit}, "Configuration 2"},
		"killed":                   {[]string{other(0), "kubelet.service: Main process exited, code=killed, status=9/KILL", "kubelet.service: Failed with result 'oom-kill'."}, "OutOfMemory 1"},
		"stopped":                  {[]string{other(0), "Stopping kubelet.service - kubelet", "kubelet.service: Deactivated successfully."}, "alive"},
		"a panic":                  {[]string{other(0), "panic: runtime error", exit}, "Panic 1"},
		"in words not known":       {[]string{commandFailed(0, "something new"), exit}, " 1"},
	} {
		if got := exitOf(read(true, c.lines...)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// TestLastWords does not know the program, as in a file with any name.
func TestLastWords(t *testing.T) {
	manager := func(err string) string {
		return at(0, "kubelet.go", `"Failed to start ContainerManager" err=`+strconv.Quote(err))
	}
	run := func(err string) string { return commandFailed(0, "failed to run Kubelet: "+err) }
	for line, want := range map[string]string{
		run(`misconfiguration: kubelet cgroup driver: "systemd" is different from docker cgroup driver: "cgroupfs"`):                    "CgroupDriver 1",
		run(`validate service connection: validate CRI v1 runtime API for endpoint "unix:///run/containerd.sock"`):                      "Runtime 1",
		run(`unable to load bootstrap kubeconfig: stat /etc/kubernetes/bootstrap-kubelet.conf: no such file`):                           "Credentials 1",
		run(`failed to create kubelet: open /dev/kmsg: no such file or directory`):                                                      "KernelSettings 1",
		commandFailed(0, "failed to validate kubelet configuration, error: kubelet is configured to not run on a host using cgroup v1"): "CgroupV1 1",
		manager(`failed to initialize top level QOS containers: root container [kubepods] doesn't exist: cgroup missing`):               "Cgroups 1",
		manager(`failed to get rootfs info: failed to get device for dir "/var/lib/kubelet"`):                                           "Filesystem 1",
		manager(`start cpu manager error: could not restore state from checkpoint`):                                                     "Checkpoint 1",
		at(0, "kubelet.go", `"Failed to start cAdvisor" err="inotify_add_watch /sys/fs/cgroup: no space left on device"`):               "Inotify 1",
		"F" + at(0, "server.go", "failed to run Kubelet: Running with swap on is not supported")[1:]:                                    "Swap 1",
		commandFailed(0, "open /etc/kubernetes/pki/apiserver-kubelet-client.crt: no such file or directory"):                            "alive",
		"panic: runtime error": "alive",
	} {
		if got := exitOf(read(false, line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func FuzzKubelet(f *testing.F) {
	f.Add(strings.Join([]string{
		cannotStart(0, "ErrImagePull", "x"), started(created + ` totalImagesPullingTime="5s"`), commandFailed(70, "failed to run Kubelet: x"),
		at(71, "pod_workers.go", `Error syncing pod u1 ("db-0_shop(u1)"), skipping: network is not ready`),
		at(72, "nestedpendingoperations.go", `x Error: MountVolume.SetUp failed pod "db-0" (UID: "u1") : x`), "kubelet.service: Main process exited",
	}, "\n"))
	f.Fuzz(func(t *testing.T, text string) {
		log := read(true, strings.Split(text, "\n")...)
		for _, failure := range log.Failures {
			if !podName.MatchString(failure.Pod.Namespace+"/"+failure.Pod.Name) || len(failure.Message) > maxMessage || failure.Reason == "" {
				t.Errorf("%+v", failure)
			}
		}
		if log.Exit != nil && log.Exit.Count < 1 {
			t.Errorf("%+v", log.Exit)
		}
	})
}
