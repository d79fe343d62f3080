package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/input/manifest"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
)

// savedWorkloads takes the objects and kubelet lines that are found among saved logs.
type savedWorkloads struct {
	*workload.Saved
	// recordings are the reports that record has saved.
	recordings []*v1alpha1.ClusterBootstrapReport
	// restoreGC ends collectSeldom. It is called before memory is spent on objects.
	restoreGC func()
}

func (*savedWorkloads) HoldsObjects(head []byte) bool { return manifest.HoldsObjects(head) }

// usefulKind saves decoding most of a must-gather.
var usefulKind = regexp.MustCompile(`kind["']?:\s*["']?(Pod|Event|Deployment|StatefulSet|DaemonSet|Job|Kustomization|HelmRelease|Application|` +
	v1alpha1.Kind + `)(List)?\b`)

func (s *savedWorkloads) AddObjects(name string, text []byte) (used bool, err error) {
	if !usefulKind.Match(text) {
		return false, nil
	}
	s.restoreGC()
	var objectErr error
	reader := manifest.Reader{MaxObjects: math.MaxInt}
	err = reader.ReadText(name, text, func(object manifest.Object) {
		useful, err := s.add(object)
		used = used || useful
		if err != nil && objectErr == nil {
			objectErr = fmt.Errorf("line %d: %s %s: %w", object.Line, object.GetKind(), object.GetName(), err)
		}
	})
	if err != nil {
		err = errors.New("line " + strings.TrimPrefix(err.Error(), name+":")) // The warning has the name.
	}
	return used, cmp.Or(objectErr, err)
}

func (s *savedWorkloads) add(object manifest.Object) (useful bool, err error) {
	if object.GetKind() != v1alpha1.Kind || object.GetAnnotations()[recordedAnnotation] == "" {
		return s.Add(object.Unstructured)
	}
	recording := &v1alpha1.ClusterBootstrapReport{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, recording); err != nil {
		return false, err
	}
	s.recordings = append(s.recordings, recording)
	return true, nil
}

// evidence is nil if the files show no workload.
func (s *savedWorkloads) evidence() *snapshot.Workloads {
	recorded := s.Snapshot()
	if recorded == nil {
		return nil
	}
	return &snapshot.Workloads{Snapshot: recorded, Saved: &s.Contents}
}
