package kubetext

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/input/manifest"
)

// read writes the text in parts of a size.
func read(t testing.TB, text string, size int) []*workload.Printout {
	t.Helper()
	var r Reader
	for ; text != ""; text = text[min(size, len(text)):] {
		_, _ = r.Write([]byte(text[:min(size, len(text))]))
	}
	if err := r.EndFile(); err != nil {
		t.Fatal(err)
	}
	return r.Printouts
}

const whole = 1 << 30

func sample(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/describe.txt")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func eventsIn(printouts []*workload.Printout) (rows []string) {
	for _, p := range printouts {
		for _, e := range p.Events {
			a := e.About
			rows = append(rows, fmt.Sprintf("%s/%s/%s%s %s %v-%v x%d: %s", a.Kind, a.Namespace, a.Name, a.FieldPath, e.Reason, e.First.Least, e.Last.Least, e.Count, e.Message))
		}
	}
	return rows
}

func TestRowsOfEvents(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"get events":     {"5m3s  Warning  Failed  pod/a  Error: ErrImagePull", "Pod//a Failed 5m3s-5m3s x0: Error: ErrImagePull"},
		"all namespaces": {"shop  2d1h  Warning  FailedCreate  replicaset/a-bcdf4  Error", "ReplicaSet/shop/a-bcdf4 FailedCreate 49h0m0s-49h0m0s x0: Error"},
		"kubectl events": {"shop  5m (x12 over 9m)  Warning  BackOff  Pod/a  Back-off", "Pod/shop/a BackOff 9m0s-5m0s x12: Back-off"},
		"wide": {
			"8s  Normal  Pulling  pod/a  spec.containers{c}  kubelet, node-1  Pulling image  2m  4  a.18a0000000000047",
			"Pod//aspec.containers{c} Pulling 2m0s-8s x4: Pulling image",
		},
		"wide with no source": {"8s  Normal  Scheduled  pod/a    Done  8s  1  a.18a0000000000047", "Pod//a Scheduled 8s-8s x1: Done"},
		"before 1.12": {
			"1m  3m  7  a.15b3ae303baa93c0  Pod  spec.containers{c}  Warning  BackOff  kubelet, node-1  Back-off",
			"Pod//aspec.containers{c} BackOff 3m0s-1m0s x7: Back-off",
		},
		"watch events":   {"ADDED  0s  Normal  Started  pod/a  Started", "Pod//a Started 0s-0s x0: Started"},
		"unknown":        {"<unknown>  Warning  FailedScheduling  pod/a  0/3 nodes", "Pod//a FailedScheduling 0s-0s x0: 0/3 nodes"},
		"invalid":        {"<invalid> (x2 over 4s)  Warning  Unhealthy  Pod/a  Probe", "Pod//a Unhealthy 4s-0s x2: Probe"},
		"a custom kind":  {"1s  Warning  InstallFailed  helmrelease/a  No", "HelmRelease//a InstallFailed 1s-1s x0: No"},
		"the -n flag":    {"me@box:~$ kubectl -n shop get events\n1s Normal Pulled pod/a Done", "Pod/shop/a Pulled 1s-1s x0: Done"},
		"only the end":   {"Events:\n Warning Failed 3s (x2 over 9s) kubelet spec.containers{c}: No", "Pod//unnamedspec.containers{c} Failed 9s-3s x2: No"},
		"a named end":    {"% k describe -n shop po a\n...\n Warning Failed 3s kubelet, node-1 No", "Pod/shop/a Failed 3s-3s x1: No"},
		"from a message": {"Normal Scheduled 3s  Successfully assigned shop/a to n", "Pod/shop/a Scheduled 3s-3s x1: Successfully assigned shop/a to n"},
		"before 1.8":     {"4m  2m  2  {kubelet node-1}  Warning  FailedMount  No", "Pod//unnamed FailedMount 4m0s-2m0s x2: No"},
		"prose":          {"Warning this is 5m long\nNormal people wait\n5m Normal", ""},
	} {
		if got := strings.Join(eventsIn(read(t, c.text, whole)), "\n"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheTableOfPodsEndsAtTheNextKind(t *testing.T) {
	got := read(t, `NAME    READY   STATUS             RESTARTS      AGE
pod/a   0/1     CrashLoopBackOff   3 (20s ago)   2m5s

NAME   READY   UP-TO-DATE   AVAILABLE   AGE
b      1/1     1            1           2m
`, whole)
	want := []*workload.Printout{{ListsPods: true, Rows: []workload.PodRow{
		{Name: "a", Status: "CrashLoopBackOff", Restarts: 3, Age: workload.Age{Least: 125 * time.Second, Precision: time.Second}},
	}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTextBehindAJobsStamps(t *testing.T) {
	at := time.Date(2025, 4, 7, 9, 30, 0, 0, time.UTC)
	for prefix, printedAt := range map[string]time.Time{
		"2025-04-07T09:30:00.1234567Z ":            at,
		"e2e\tDump\t2025-04-07T09:30:00.1234567Z ": at,
		"[2025-04-07T09:30:00.123Z] ":              at,
		"2025-04-07 09:30:00.123456 | primary | ":  {},
		"09:30:00  ": {},
	} {
		want := read(t, sample(t), whole)
		for _, p := range want {
			p.PrintedAt = printedAt
		}
		var log strings.Builder
		for line := range strings.Lines(strings.Repeat("compiling\n", maxPreamble/8) + sample(t)) {
			log.WriteString(prefix + line)
		}
		if diff := cmp.Diff(want, read(t, log.String(), 32<<10)); diff != "" {
			t.Errorf("behind %q: %s", prefix, diff)
		}
	}
}

func TestDescriptions(t *testing.T) {
	printouts := read(t, sample(t), whole)
	if len(printouts) != 4 {
		t.Fatalf("got %d printouts, want a pod, a ReplicaSet, a release and a node", len(printouts))
	}
	pod := printouts[0].Pod
	init, main := pod.Spec.InitContainers[0], pod.Status.ContainerStatuses[0]
	got := fmt.Sprint(pod.Namespace, pod.Labels, pod.OwnerReferences[0].Name, " ", pod.Spec.NodeName, " ", init.Env[0].Value, len(init.Env), init.Args,
		main.State.Waiting.Reason, main.RestartCount, main.LastTerminationState.Terminated.ExitCode, main.LastTerminationState.Terminated.FinishedAt.UTC(),
		pod.Spec.Containers[0].ReadinessProbe.InitialDelaySeconds, pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName)
	want := "shopmap[app:till pod-template-hash:6c9f7d8b54]till-6c9f7d8b54 node-a shop:db1 [kubectl wait job/seed]CrashLoopBackOff4 3 2025-04-07 09:03:01 +0000 UTC 15till"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if diff := cmp.Diff([]string{
		"Pod/shop/till-6c9f7d8b54-m4q7z Scheduled 4m0s-4m0s x1: Successfully assigned shop/till-6c9f7d8b54-m4q7z to node-a",
		"Pod/shop/till-6c9f7d8b54-m4q7z BackOff 3m40s-5s x14: Back-off restarting failed container",
		"ReplicaSet/shop/cart-5d8c7b9f44 FailedCreate 1m0s-10s x9: Error creating: exceeded quota",
		"HelmRelease/shop/cart InstallFailed 30s-30s x1: Helm install failed",
	}, eventsIn(printouts)); diff != "" {
		t.Error(diff)
	}
	ready := printouts[3].Other.(*corev1.Node).Status.Conditions[0]
	if ready.Status != corev1.ConditionUnknown || ready.Message != "Kubelet stopped posting node status." || ready.LastTransitionTime.Minute() != 2 {
		t.Errorf("the node has %+v", ready)
	}
	if kept, _ := json.Marshal(printouts); strings.Contains(string(kept), "hunter2") {
		t.Errorf("a credential is kept: %s", kept)
	}
}

func TestPastedTextGivesTheSame(t *testing.T) {
	text := sample(t)
	each := func(pattern, with string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
	want := read(t, text, whole)
	for name, pasted := range map[string]string{
		"a prompt and a fence":   "It fails:\n```console\n$ kubectl describe all\n" + text + "```\nAny idea?\n",
		"indented":               each(`(?m)^`, "    "),
		"indented but the first": strings.TrimLeft(each(`(?m)^`, "    "), " "),
		"quoted":                 each(`(?m)^`, "> "),
		"CRLF":                   each(`\n`, "\r\n"),
		"double spacing":         each(`\n`, "\n\n"),
		"collapsed blanks":       each(` +`, " "),
		"no indentation":         each(`(?m)^ +`, ""),
		"no-break spaces":        each(` `, "\u00a0"),
		"after minikube's logs":  strings.Repeat("I0407 09:00:00.000000 1 main.go:1] Some line\n", 10_000) + "* ==> describe nodes <==\n" + text,
	} {
		for _, size := range []int{7, whole} {
			if diff := cmp.Diff(want, read(t, pasted, size)); diff != "" {
				t.Errorf("%s, in parts of %d: %s", name, size, diff)
			}
		}
	}
}

func TestTextThatIsCutOffNeverShowsAReadyPod(t *testing.T) {
	text := strings.Replace(sample(t), "Ready             False", "Ready             True", 1)
	for end := range len(text) {
		for _, p := range read(t, text[:end], whole) {
			if p.Pod != nil && !workload.KeepPod(p.Pod).(*workload.Pod).ReadySince.IsZero() {
				t.Fatalf("it is ready if cut at byte %d", end)
			}
			for _, c := range podConditions(p) {
				if c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue {
					t.Fatalf("Ready outweighs a container that waits, if cut at byte %d", end)
				}
			}
		}
	}
}

func podConditions(p *workload.Printout) []corev1.PodCondition {
	if p.Pod == nil {
		return nil
	}
	return p.Pod.Status.Conditions
}

func TestTooManyRowsAreAnError(t *testing.T) {
	r := Reader{entries: MaxEntries - 1}
	_, _ = r.Write([]byte(strings.Repeat("1s Normal Pulled pod/a Done\n", 3)))
	if err := r.EndFile(); !errors.Is(err, manifest.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func judge(printouts []*workload.Printout) *workload.Snapshot {
	saved := workload.NewSaved()
	saved.AddPrintouts(printouts, time.Time{})
	return saved.Snapshot()
}

func FuzzText(f *testing.F) {
	f.Add(sample(f))
	f.Add("2026-03-01T08:00:00Z NAME READY STATUS RESTARTS AGE\n2026-03-01T08:00:00Z a-0 0/1 Error 2 9d\n")
	f.Add("NAME READY STATUS RESTARTS AGE\na-0 0/1 Init:Error 2 (1s ago) 5m\n")
	f.Add("a 9s Normal SuccessfulCreate job/a Created pod: a-x\na 5s (x2 over 9s) Warning BackOff Pod/a-x Back-off restarting failed container\n")
	f.Add("1m 3m 7 a Pod spec.initContainers{c} Normal Started kubelet, n Started\n8s Normal Pulling pod/a kubelet Pulling 2m 4 a.1\n")
	f.Fuzz(func(t *testing.T, text string) {
		printouts := read(t, text, whole)
		if diff := cmp.Diff(printouts, read(t, text, 5)); diff != "" {
			t.Fatalf("the size of the writes matters: %s", diff)
		}
		if snapshot := judge(printouts); snapshot != nil {
			for _, w := range snapshot.Workloads {
				if w.Basis == workload.FromOwner {
					t.Fatalf("%s could open a gate", w.Key)
				}
			}
		}
	})
}

func BenchmarkText(b *testing.B) {
	for _, copies := range []int{1000, 10_000} {
		var text strings.Builder
		for i := range copies {
			text.WriteString(strings.ReplaceAll(sample(b), "shop", fmt.Sprint("shop", i)) + "\n\n")
		}
		b.Run(fmt.Sprint(copies), func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				judge(read(b, text.String(), 64<<10))
			}
		})
	}
}
