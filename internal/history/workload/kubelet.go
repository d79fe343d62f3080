package workload

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// maxStartUps bounds the memory. The pods of a cluster are far fewer.
const maxStartUps = 500_000

// startUp is the line that a kubelet logs once all containers of a pod run, from Kubernetes 1.26.
type startUp struct {
	pod                                    resource.Key
	created, pullBegan, pullEnded, running time.Time
}

var (
	startUpMessage = []byte("Observed pod startup duration")
	// The second form of each is that of the JSON log.
	startUpPod  = regexp.MustCompile(`\bpod="([a-z0-9-]+)/([a-z0-9.-]+)"|"pod":\{"name":"([a-z0-9.-]+)","namespace":"([a-z0-9-]+)"`)
	startUpTime = regexp.MustCompile(`\b(podCreationTimestamp|firstStartedPulling|lastFinishedPulling|observedRunningTime)(?:=|":)"(\S+ \S+ [-+]\d{4})`)

	// Generated parts of names have no vowels.
	deploymentPod  = regexp.MustCompile(`^(.+)-[b-df-hj-np-tv-xz24-9]{6,10}-[b-df-hj-np-tv-xz24-9]{5}$`)
	statefulSetPod = regexp.MustCompile(`^(.+)-\d{1,4}$`)
	staticPod      = regexp.MustCompile(`^(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)-`)
)

// AddKubeletLine takes a line of a kubelet's log, with or without the prefix of a journal, and reports whether it is of use.
func (s *Saved) AddKubeletLine(line []byte) bool {
	if !bytes.Contains(line, startUpMessage) || len(s.startUps) == maxStartUps {
		return false
	}
	up, ok := parseStartUp(string(line))
	if ok {
		s.startUps, s.End = append(s.startUps, up), evidence.Latest(s.End, up.running)
	}
	return ok
}

func parseStartUp(line string) (startUp, bool) {
	pod := startUpPod.FindStringSubmatch(line)
	if pod == nil {
		return startUp{}, false
	}
	up := startUp{pod: resource.KeyOf(resource.KindPod, cmp.Or(pod[1], pod[4]), cmp.Or(pod[2], pod[3]))}
	fields := map[string]*time.Time{
		"podCreationTimestamp": &up.created, "firstStartedPulling": &up.pullBegan, "lastFinishedPulling": &up.pullEnded, "observedRunningTime": &up.running,
	}
	for _, field := range startUpTime.FindAllStringSubmatch(line, -1) {
		// The year 1 stands for "no pull".
		if at, err := time.Parse("2006-01-02 15:04:05 -0700", field[2]); err == nil && at.Year() > 1 {
			*fields[field[1]] = at.UTC().Truncate(time.Second)
		}
	}
	return up, !up.created.IsZero() && !up.running.IsZero()
}

// addStartUps gives the pods their pulls, where no Event has. If no pod was saved, it makes them up, and says so.
func (s *Saved) addStartUps() Basis {
	basis := FromPods
	if len(s.pods)+len(s.owners) == 0 {
		basis = FromKubelet
	}
	hasPull := map[resource.Key]bool{}
	for _, object := range s.others {
		if c, isClue := object.(*Clue); isClue && c.Sign == pullEnded {
			hasPull[c.About] = true
		}
	}
	// A kubelet that restarts logs its pods again.
	slices.SortStableFunc(s.startUps, func(a, b startUp) int { return a.running.Compare(b.running) })
	for _, up := range s.startUps {
		if basis == FromKubelet && s.pods[up.pod] == nil && (up.pod.Namespace != "kube-system" || !staticPod.MatchString(up.pod.Name)) {
			s.pods[up.pod] = &Pod{
				Name: up.pod.Name, Workload: workloadByName(up.pod), Created: up.created, Scheduled: up.created, ReadySince: up.running,
				Containers: []Container{{FirstStart: up.running, LastStart: up.running}},
			}
		}
		if !up.pullBegan.IsZero() && up.pullEnded.After(up.pullBegan) && !hasPull[up.pod] {
			hasPull[up.pod] = true
			s.others = append(s.others, &Clue{
				About: up.pod, Sign: pullEnded, First: up.pullEnded, Last: up.pullEnded, Pull: up.pullEnded.Sub(up.pullBegan),
				Wait: Wait{Cause: v1alpha1.WaitImagePull, Detail: "its images, with any time behind other pulls"},
			})
		}
	}
	return basis
}

// workloadByName returns the pod itself where its name does not show its owner. Those of DaemonSets and Jobs look alike.
func workloadByName(pod resource.Key) resource.Key {
	if found := deploymentPod.FindStringSubmatch(pod.Name); found != nil {
		return resource.Key{Kind: resource.KindDeployment, Namespace: pod.Namespace, Name: strings.Clone(found[1])}
	}
	if found := statefulSetPod.FindStringSubmatch(pod.Name); found != nil {
		return resource.Key{Kind: resource.KindStatefulSet, Namespace: pod.Namespace, Name: strings.Clone(found[1])}
	}
	return pod
}
