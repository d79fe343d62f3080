package logs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
	"github.com/bootreport/bootreport/internal/parse/signal"
)

const (
	// yearSample is how many objects of each kind are asked for the year, and maxSampledKinds how many kinds.
	yearSample, maxSampledKinds = 64, 64
	// maxServices bounds the creations that are kept. It is more than the 10,000 Services that Kubernetes is tested with.
	maxServices = 16384
	// serviceLag is the most that lies between a Service's creationTimestamp, which is cut to seconds, and its line.
	serviceLag = 10 * time.Second
)

// beside is what saved objects and audit logs tell about the other logs. Their times are in UTC and have a year.
type beside struct {
	// latest is the newest creation in the sample.
	latest  time.Time
	sampled map[string]int
	// services has the creations of each, by namespace/name, and creations counts them.
	services  map[string][]time.Time
	creations int
	// etcdMembers has the --etcd-servers of each kube-apiserver pod.
	etcdMembers map[string][]string
}

func newBeside() beside {
	return beside{sampled: map[string]int{}, services: map[string][]time.Time{}, etcdMembers: map[string][]string{}}
}

func (b *beside) note(item *manifest.Item) {
	count, known := b.sampled[item.Kind]
	inSample := count < yearSample && (known || len(b.sampled) < maxSampledKinds)
	isService := item.Kind == "Service" && item.APIVersion == "v1"
	mayBeAPIServer := (item.Kind == "Pod" || item.Kind == "") && len(b.etcdMembers) < MaxOrigins && item.Mentions("--etcd-servers")
	if !inSample && !isService && !mayBeAPIServer {
		return
	}
	var object struct {
		Metadata struct {
			Name      string      `json:"name"`
			Namespace string      `json:"namespace"`
			Created   metav1.Time `json:"creationTimestamp"`
		} `json:"metadata"`
		Spec struct {
			Containers []struct {
				Name    string   `json:"name"`
				Command []string `json:"command"`
				Args    []string `json:"args"`
			} `json:"containers"`
		} `json:"spec"`
	}
	// Whoever takes the objects reports those that are damaged.
	if item.Decode(&object) != nil {
		return
	}
	meta := &object.Metadata
	b.latest = evidence.Latest(b.latest, meta.Created.UTC())
	if inSample {
		b.sampled[item.Kind]++
	}
	if name := signal.Namespaced(meta.Namespace, meta.Name); isService && name != "" && !meta.Created.IsZero() {
		b.noteService(name, meta.Created.UTC())
	}
	for _, c := range object.Spec.Containers {
		if id := containerIdentity(meta.Namespace, meta.Name, c.Name); mayBeAPIServer && id.role == roleAPIServer {
			b.etcdMembers[id.name] = signal.EtcdMembersIn(strings.Join(slices.Concat(c.Command, c.Args), " "))
		}
	}
}

// noteService keeps every creation of a Service. An audit log may go further back than the log, and show earlier ones.
func (b *beside) noteService(name string, created time.Time) {
	if b.creations < maxServices {
		b.services[name] = append(b.services[name], created)
		b.creations++
	}
}

// serviceLine is the line that a log has for a new Service.
type serviceLine struct {
	name  string
	stamp logfmt.Stamp
}

// placing is a log's zone, with the time of one of its lines.
type placing struct {
	zone time.Duration
	near time.Time
}

// place finds the zone that fits most of a log's lines about Services. Another creation of the same Service fits no zone, but
// for chance. Of two zones with as many lines, the one nearer to UTC wins.
func (b *beside) place(lines []serviceLine) (best placing, found bool) {
	votes := map[time.Duration]int{}
	for _, line := range lines {
		for zone, created := range b.zonesOf(line) {
			votes[zone]++
			lead := cmp.Or(cmp.Compare(votes[zone], votes[best.zone]), cmp.Compare(best.zone.Abs(), zone.Abs()), cmp.Compare(zone, best.zone))
			if !found || lead > 0 {
				best, found = placing{zone, created}, true
			}
		}
	}
	return best, found
}

// zonesOf returns the zones in which a line falls on a creation of its Service, each with that creation.
func (b *beside) zonesOf(line serviceLine) map[time.Duration]time.Time {
	zones := map[time.Duration]time.Time{}
	for _, created := range b.services[line.name] {
		var clock logfmt.Clock
		if clock.Sync(line.stamp, created) && time.UnixMicro(clock.UnixMicro(line.stamp)).Sub(created).Abs() <= serviceLag {
			zones[clock.Zone] = created
		}
	}
	return zones
}
