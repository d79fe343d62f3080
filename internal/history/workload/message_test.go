package workload

import (
	"strings"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

func TestWhyAPullFailed(t *testing.T) {
	const head = `failed to resolve reference "r.io/x509-timeout:1": failed to do request: Head "https://r.io/v2/forbidden/manifests/1": `
	for message, want := range map[string]v1alpha1.Subcause{
		head + "dial tcp: lookup r.io on 10.0.0.2:53: no such host":               v1alpha1.SubRegistryDNS,
		head + "dial tcp: lookup r.io: i/o timeout":                               v1alpha1.SubRegistryDNS,
		head + "dial tcp 10.1.1.1:443: i/o timeout":                               v1alpha1.SubRegistryUnreachable,
		head + "net/http: TLS handshake timeout":                                  v1alpha1.SubRegistryUnreachable,
		head + "tls: failed to verify certificate: x509: certificate has expired": v1alpha1.SubRegistryTLS,
		head + "http: server gave HTTP response to HTTPS client":                  v1alpha1.SubRegistryTLS,
		head + "EOF": "",
		"code = NotFound desc = r.io/unauthorized-page:1: not found":                 v1alpha1.SubImageNotFound,
		"reading manifest 1 in r.io/web: manifest unknown":                           v1alpha1.SubImageNotFound,
		"pull access denied, repository does not exist or may require authorization": v1alpha1.SubPullDenied,
		"failed to fetch anonymous token: unexpected status: 403 Forbidden":          v1alpha1.SubPullDenied,
		"denied: requested access to the resource is denied":                         v1alpha1.SubPullDenied,
		"unexpected status code https://r.io/v2/web: 429 Too Many Requests":          v1alpha1.SubRateLimited,
		"toomanyrequests: You have reached your unauthenticated pull rate limit":     v1alpha1.SubRateLimited,
		"pull QPS exceeded":                            v1alpha1.SubKubeletPullLimit,
		"no match for platform in manifest: not found": v1alpha1.SubWrongPlatform,
		`choosing image instance: no image found in manifest list for architecture "arm64"`:   v1alpha1.SubWrongPlatform,
		`short-name "web:1" did not resolve to an alias`:                                      v1alpha1.SubShortName,
		"failed to extract layer: write /var/lib/containerd/tmp/a: no space left on device":   v1alpha1.SubNodeDiskFull,
		"unexpected status from HEAD request to https://r.io/v2/web: 503 Service Unavailable": v1alpha1.SubRegistryError,
	} {
		if got := event("Pod/a/main", 0, 0, "Failed", `Failed to pull image "timeout:1": `+message).(*Event); got.Subcause != want {
			t.Errorf("%s: got %q, want %q", message, got.Subcause, want)
		}
	}
}

func TestWhatAnEventSays(t *testing.T) {
	const none = "0/3 nodes are available: "
	for _, c := range []struct{ reason, message, want, detail string }{
		{"InspectFailed", `Failed to inspect image "": short name mode is enforcing, but image name acme/web:1 returns ambiguous list`,
			"ImageUnavailable/ShortName", "acme/web:1 cannot"},
		{"FailedMount", `MountVolume.SetUp failed for volume "tls" : references non-existent secret key: ca.crt`,
			"MissingObject/MissingKey", "the Secret of volume tls has no key ca.crt"},
		{"FailedMount", `MountVolume.SetUp failed for volume "v" : configmap references non-existent config key: a.yaml`,
			"MissingObject/MissingKey", "ConfigMap"},
		{"FailedAttachVolume", `Multi-Attach error for volume "pvc-1" Volume is already used by pod(s) b`, "Volume/VolumeInUse", "pvc-1"},
		{"Failed", "Error: container has runAsNonRoot and image has non-numeric user (web)", "CrashLoop/RunsAsRoot", "container main"},
		{"Failed", `Error: failed to create containerd task: exec: "srv": executable file not found in $PATH`, "CrashLoop/BadCommand", "command"},
		{"FailedCreate", "Error creating: Timeout: request did not complete within requested timeout", "Webhook/CreateTimesOut", "probably"},
		{"FailedCreate", `pods "a" is forbidden: violates PodSecurity "restricted:latest": privileged`, "Rejected/PodSecurity", "restricted"},
		{"FailedScheduling", none + "1 node(s) had untolerated taint {a: b}, 2 Insufficient cpu.", "Unschedulable/NoRoom", "cpu"},
		{"FailedScheduling", none + "3 node(s) had untolerated taint {a: b}.", "Unschedulable/Taint", "{a: b}"},
		{"FailedScheduling", none + "3 node(s) had untolerated taint(s).", "Unschedulable/UnnamedTaint", "taint"},
		{"FailedScheduling", none + "3 node(s) didn't match Pod's node affinity/selector.", "Unschedulable/NodeSelector", "selector"},
		{"Evicted", "The node was low on resource: ephemeral-storage. Threshold quantity: 1Gi", "Evicted/NodeDiskFull", "ephemeral-storage"},
		{"Evicted", "The node had condition: [MemoryPressure]. ", "Evicted/NodeLowMemory", "memory"},
		{"Evicted", `Usage of EmptyDir volume "tmp" exceeds the limit "1Mi". `, "Evicted/StorageLimit", "emptyDir"},
		{"Evicted", "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ", "Evicted/StorageLimit", "its limit"},
	} {
		about := "Pod/a/main"
		if c.reason == "FailedCreate" {
			about = "Job/a"
		}
		got := event(about, 0, 0, c.reason, c.message).(*Event)
		if string(got.Cause)+"/"+string(got.Subcause) != c.want || !strings.Contains(got.Detail, c.detail) {
			t.Errorf("%s: got %+v, want %s with %q", c.message, got.Wait, c.want, c.detail)
		}
	}
	if got := event("Pod/a/main", 0, 0, "Failed", "Error: ImagePullBackOff"); got != nil {
		t.Errorf("a pull's back-off was taken for %+v", got)
	}
}
