package evidence

import (
	"testing"

	"k8s.io/client-go/kubernetes/scheme"
)

// A newer client-go fails this test when Kubernetes has gained a group.
func TestBuiltIn(t *testing.T) {
	for _, version := range scheme.Scheme.PrioritizedVersionsAllGroups() {
		if !BuiltIn(version.Group) {
			t.Errorf("%q is built in", version.Group)
		}
	}
	for _, group := range []string{"gateway.networking.k8s.io", "metrics.k8s.io", "snapshot.storage.k8s.io", "tern.io"} {
		if BuiltIn(group) {
			t.Errorf("%q comes with an add-on", group)
		}
	}
}
