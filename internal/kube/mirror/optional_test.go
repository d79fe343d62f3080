package mirror

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

var errRefused = apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New("no role allows it"))

func TestAnOptionalResourceIsAskedForLessAndLessOften(t *testing.T) {
	for optional, want := range map[bool]int{false: 720, true: 66} {
		m, attempts := &Mirror[string]{Options: Options{Optional: optional, Changed: func() {}}, endWatch: func() {}}, 0
		for elapsed := time.Duration(0); elapsed < time.Hour; attempts++ {
			elapsed += m.prepareRetry(errRefused)
		}
		if attempts != want {
			t.Errorf("optional: %t: %d attempts in an hour, want %d", optional, attempts, want)
		}
	}
}

func TestAnOptionalResourceLosesItsObjectsOnceARefusalLasts(t *testing.T) {
	var removed []string
	m := &Mirror[string]{
		Options: Options{Optional: true, Changed: func() {}}, endWatch: func() {},
		Remove: func(name string) { removed = append(removed, name) },
		list:   func(context.Context, metav1.ListOptions) (runtime.Object, error) { return nil, errRefused },
	}
	m.replace(map[types.UID]entry[string]{"1": {value: "a"}}, 1)
	m.note(nil)
	// A restarted apiserver refuses everyone for a moment.
	if m.prepareRetry(m.relist(t.Context())); len(removed) > 0 {
		t.Fatalf("the first refusal removed %q", removed)
	}
	m.health.Note(errRefused, time.Now().Add(time.Hour))
	if m.prepareRetry(m.relist(t.Context())); !slices.Equal(removed, []string{"a"}) || m.Len() > 0 {
		t.Errorf("a lasting refusal removed %q, and left %d objects", removed, m.Len())
	}
}
