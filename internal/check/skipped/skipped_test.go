package skipped

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/check/inventory"
	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/parse/audit"
)

const webhookName = "inject.example.com"

func at(seconds float64) time.Time {
	return time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC).Add(time.Duration(seconds * float64(time.Second)))
}

func configuration(kind, name, operations string, more ...string) string {
	return fmt.Sprintf(`---
apiVersion: admissionregistration.k8s.io/v1
kind: %sWebhookConfiguration
metadata: {name: %s}
webhooks:
- name: %[2]s
  failurePolicy: Ignore
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [%s], resources: [pods, configmaps]}]
  %s
`, kind, name, operations, strings.Join(more, "\n  "))
}

var mutating = configuration("Mutating", webhookName, "CREATE")

func object(kind, name string, created float64, more ...string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {namespace: shop, name: %q, creationTimestamp: %q, %s}\n",
		kind, name, at(created).Format(time.RFC3339), strings.Join(more, ", "))
}

func pod(name string, created float64, more ...string) string {
	return object("Pod", name, created, more...)
}

func ownedBy(version, kind, name string) string {
	return fmt.Sprintf("generateName: %s-, ownerReferences: [{apiVersion: %s, kind: %s, name: %[1]s, uid: a, controller: true}]", name, version, kind)
}

var ofWeb = ownedBy("apps/v1", "ReplicaSet", "web-5d") + ", labels: {pod-template-hash: 5d}"

// gap runs from 100.5 to 110.5.
func gap(calls int64, cause v1alpha1.WebhookReason) v1alpha1.WebhookGap {
	return v1alpha1.WebhookGap{
		Webhook: webhookName, Type: v1alpha1.GapAdmission, FailedOpen: calls, Causes: []v1alpha1.CauseCount{{Reason: cause}},
		FirstFailure: metav1.NewMicroTime(at(100.5)), LastFailure: metav1.NewMicroTime(at(110.5)),
	}
}

func gaps(all ...v1alpha1.WebhookGap) v1alpha1.ClusterBootstrapReportStatus {
	return v1alpha1.ClusterBootstrapReportStatus{WebhookGaps: all}
}

func refused(calls int64) v1alpha1.ClusterBootstrapReportStatus {
	return gaps(gap(calls, v1alpha1.CauseConnectionRefused))
}

func stored(name string, seconds float64) audit.Skip {
	return audit.Skip{
		Webhook: webhookName, Received: at(seconds - 0.1), Ended: at(seconds), Stored: true, Created: true,
		Resource: schema.GroupVersionResource{Version: "v1", Resource: "pods"}, Object: metav1.ObjectMeta{Namespace: "shop", Name: name},
	}
}

func updated(name string, seconds float64) audit.Skip {
	skip := stored(name, seconds)
	skip.Created = false
	return skip
}

func evidenceOf(t *testing.T, status v1alpha1.ClusterBootstrapReportStatus, manifests string) Evidence {
	t.Helper()
	e := Evidence{Status: &status, Inventory: inventory.New(), Kubectl: []string{"kubectl"}}
	objects, err := input.Manifests(t.Context(), []string{input.Stdin}, false, strings.NewReader(manifests+object("ConfigMap", "old", 0)))
	if err != nil {
		t.Fatal(err)
	}
	for _, o := range objects {
		if err := e.Inventory.Add(o.Unstructured); err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func find(t *testing.T, status v1alpha1.ClusterBootstrapReportStatus, manifests string, skips ...audit.Skip) *Result {
	t.Helper()
	e := evidenceOf(t, status, manifests)
	for _, skip := range skips {
		e.AddSkip(skip)
	}
	return Find(t.Context(), e)
}

func TestWhichObjects(t *testing.T) {
	spread := pod("early", 92) + pod("first", 100) + pod("last", 111) + pod("late", 115)
	slowOther := gap(1, v1alpha1.CauseTimeout)
	slowOther.Webhook, slowOther.LastFailure = "other.example.com", metav1.NewMicroTime(at(120))
	closed := gap(0, v1alpha1.CauseTimeout)
	closed.FailedClosed = 3
	probed := v1alpha1.ClusterBootstrapReportStatus{WebhookDowntime: []v1alpha1.WebhookDowntime{{Webhook: webhookName, From: metav1.NewMicroTime(at(110))}}}
	probed.Coverage.From = new(metav1.NewMicroTime(at(0)))
	rotated, unlogged := *probed.DeepCopy(), *probed.DeepCopy()
	rotated.Coverage.From = new(metav1.NewMicroTime(at(500)))
	unlogged.Coverage.BlindSpots = []v1alpha1.BlindSpot{{Reason: v1alpha1.BlindNoAPIServerLog}}
	dryRun := audit.Skip{Webhook: webhookName, Received: at(105), Ended: at(105)}

	// A confirmed object has "!", and a suspect "?".
	for name, c := range map[string]struct {
		status          v1alpha1.ClusterBootstrapReportStatus
		objects         string
		skips           []audit.Skip
		want, unchecked string
	}{
		"created in the gap":               {status: refused(2), objects: mutating + spread + object("Secret", "other-kind", 105), want: "first? last?"},
		"a validating webhook comes after": {status: gaps(gap(2, v1alpha1.CauseTimeout)), objects: configuration("Validating", webhookName, "CREATE") + spread, want: "early? first? last?"},
		"another mutating webhook hangs next": {
			status:  gaps(gap(2, v1alpha1.CauseConnectionRefused), slowOther),
			objects: mutating + configuration("Mutating", slowOther.Webhook, "CREATE", "objectSelector: {matchLabels: {a: b}}") + spread, want: "first? last? late?",
		},
		"the calls may have been updates": {status: refused(2), objects: mutating + object("Secret", "s", 105) + pod("late", 115), unchecked: "cannot be traced"},
		"calls that failed closed":        {status: gaps(closed), objects: mutating + spread},
		"only updates are guarded":        {status: refused(2), objects: configuration("Mutating", webhookName, "UPDATE") + spread, unchecked: "guards no creation"},
		"an object opts out": {
			status:  refused(1),
			objects: configuration("Mutating", webhookName, "CREATE", "objectSelector: {matchExpressions: [{key: inject, operator: DoesNotExist}]}") + pod("in", 105) + pod("out", 105, "labels: {inject: 'no'}"),
			want:    "in?",
		},
		"its namespace is not saved": {
			status: refused(1), objects: configuration("Mutating", webhookName, "CREATE", "namespaceSelector: {matchLabels: {mesh: 'on'}}") + pod("a", 105), want: "a?undecided",
		},
		"a condition reads the spec": {
			status: refused(1), objects: configuration("Mutating", webhookName, "CREATE", "matchConditions: [{name: c, expression: object.spec.hostNetwork}]") + pod("a", 105), want: "a?undecided",
		},
		"a kind is not saved":             {status: refused(2), objects: mutating, unchecked: "guards pods, but none"},
		"no configuration":                {status: refused(2), objects: spread, unchecked: "configuration was not found"},
		"downtime, where there is no log": {status: unlogged, objects: mutating + spread, want: "last? late?"},
		"or where the log begins later":   {status: rotated, objects: mutating + spread, want: "last? late?"},
		"the log is in another zone":      {status: refused(2), objects: mutating + pod("a", 105-3600), unchecked: "in UTC"},
		"and where the log shows no call": {status: probed, objects: mutating + spread},

		"the audit log has every call":     {status: refused(2), objects: mutating + spread, skips: []audit.Skip{stored("first", 100.5), dryRun}, want: "first!"},
		"its policy leaves one out":        {status: refused(2), objects: mutating + spread, skips: []audit.Skip{stored("first", 100.5)}, want: "first! last?"},
		"one object, written twice":        {status: refused(2), objects: mutating + spread, skips: []audit.Skip{stored("first", 100.5), stored("first", 110.5)}, want: "first!"},
		"deleted since":                    {status: refused(1), objects: mutating + spread, skips: []audit.Skip{stored("old", 105)}, want: "old!gone"},
		"made again since":                 {status: refused(1), objects: mutating + spread, skips: []audit.Skip{stored("late", 105)}, want: "late!gone"},
		"the objects were saved before it": {status: refused(1), objects: mutating + pod("early", 92), skips: []audit.Skip{stored("new", 105)}, want: "new!"},
		"generated names": {
			status: refused(2), objects: mutating + pod("web-5d-a", 105, ofWeb) + pod("web-5d-b", 105, ofWeb) + pod("web-5d-c", 107, ofWeb) + pod("named", 105),
			skips: []audit.Skip{stored("", 105.3), stored("", 105.6)}, want: "web-5d-a! web-5d-b!",
		},
		"more of them than requests": {
			status: refused(1), objects: mutating + pod("web-5d-a", 105, ofWeb) + pod("web-5d-b", 105, ofWeb), skips: []audit.Skip{stored("", 105.3)}, want: "web-5d-a? web-5d-b?",
		},
		"created with no name, and then updated": {
			status: refused(2), objects: mutating + pod("web-5d-a", 105, ofWeb), skips: []audit.Skip{stored("", 105.3), updated("web-5d-a", 106)}, want: "web-5d-a!",
		},
		"its update does not put the name on another": {
			status: refused(2), objects: mutating + pod("web-5d-a", 105, ofWeb) + pod("web-5d-b", 105, ofWeb),
			skips: []audit.Skip{stored("", 105.3), updated("web-5d-a", 106)}, want: "web-5d-a! web-5d-b?",
		},
		"none that is left": {status: refused(1), objects: mutating + spread, skips: []audit.Skip{stored("", 105.3)}, want: "!gone"},
		"fewer":             {status: refused(2), objects: mutating + pod("web-5d-a", 105, ofWeb), skips: []audit.Skip{stored("", 105.3), stored("", 105.6)}, want: "! web-5d-a!"},
	} {
		t.Run(name, func(t *testing.T) {
			result := find(t, c.status, c.objects, c.skips...)
			var got []string
			for _, o := range result.Objects {
				word := o.Name + map[Proof]string{ByAudit: "!", ByCreationTime: "?"}[o.Evidence]
				if o.Gone {
					word += "gone"
				}
				if o.Undecided != "" {
					word += "undecided"
				}
				got = append(got, word)
			}
			unchecked := strings.Join(result.Unchecked, "\n")
			if strings.Join(got, " ") != c.want || !strings.Contains(unchecked, c.unchecked) || (c.unchecked == "") != (unchecked == "") {
				t.Errorf("got %q and %q, want %q and %q", got, unchecked, c.want, c.unchecked)
			}
		})
	}
}

func TestADowntimeThatLastsHasNoEnd(t *testing.T) {
	const centuries = 200 * 365 * 24 * 3600 // Ahead of any clock that runs this test.
	for name, c := range map[string]struct {
		to   *metav1.MicroTime
		want bool
	}{
		"it lasts":     {nil, true},
		"it has ended": {new(metav1.NewMicroTime(at(120))), false},
	} {
		status := v1alpha1.ClusterBootstrapReportStatus{WebhookDowntime: []v1alpha1.WebhookDowntime{{Webhook: webhookName, From: metav1.NewMicroTime(at(110)), To: c.to}}}
		e := evidenceOf(t, status, mutating+pod("before", 100)+pod("ahead", centuries))
		if got := e.Windows().WantsCreatedAt(at(centuries)); got != c.want {
			t.Errorf("%s: the object is read from a cluster: %v, want %v", name, got, c.want)
		}
		objects := Find(t.Context(), e).Objects
		if got := len(objects) == 1 && objects[0].Name == "ahead"; got != c.want || len(objects) > 1 {
			t.Errorf("%s: got %+v", name, objects)
		}
	}
}

func TestOwnersAndCommands(t *testing.T) {
	const rollout = "---\napiVersion: apps/v1\nkind: ReplicaSet\nmetadata: {namespace: shop, name: web-5d, "
	for name, c := range map[string]struct{ objects, owner, command string }{
		"a Deployment":  {pod("a", 105, ofWeb) + pod("b", 105, ofWeb), "Deployment/shop/web", "kubectl rollout restart deployment/web --namespace=shop"},
		"a StatefulSet": {pod("a", 105, ownedBy("apps/v1", "StatefulSet", "db")), "StatefulSet/shop/db", "kubectl rollout restart statefulset/db --namespace=shop"},
		"another controller": {
			pod("a", 105, ofWeb) + pod("b", 105, ofWeb) + rollout + ownedBy("argoproj.io/v1alpha1", "Rollout", "web") + "}\n",
			"Rollout/shop/web", "kubectl delete pods/a pods/b --namespace=shop",
		},
		"a Job":                         {pod("a", 105, ownedBy("batch/v1", "Job", "once")), "Job/shop/once", ""},
		"a static pod":                  {pod("a", 105, ownedBy("v1", "Node", "cp1")), "Node/cp1", ""},
		"no owner":                      {pod("a", 105), "", "kubectl get pods/a -o yaml --namespace=shop > pod-a.yaml && kubectl replace --force -f pod-a.yaml --namespace=shop"},
		"a webhook that sees no update": {object("ConfigMap", "a", 105), "", ""},
		"a name that is shell": {
			configuration("Mutating", webhookName, "CREATE, UPDATE") + object("ConfigMap", "-a'; $(b)", 105), "",
			`kubectl get 'configmaps/-a'\''; $(b)' -o yaml --namespace=shop | kubectl replace -f - --namespace=shop`,
		},
	} {
		if groups := find(t, refused(2), mutating+c.objects).Groups; len(groups) != 1 || groups[0].Owner != c.owner || groups[0].Command != c.command {
			t.Errorf("%s: got %+v", name, groups)
		}
	}
}

func TestAnAuditEventAloneDeletesNoPod(t *testing.T) {
	for advice, groups := range map[string][]Group{
		"does not show its owner": find(t, refused(1), mutating, stored("db-0", 105)).Groups,
		"Only an update":          find(t, refused(1), mutating+pod("db-0", 5, ownedBy("apps/v1", "StatefulSet", "db")), updated("db-0", 105)).Groups,
	} {
		if len(groups) != 1 || groups[0].Command != "" || !strings.Contains(groups[0].Advice, advice) {
			t.Errorf("want %q and no command, got %+v", advice, groups)
		}
	}
}

func TestAReportAddsTheGapsThatTheLogsLack(t *testing.T) {
	logged, older := refused(2), gap(1, v1alpha1.CauseTimeout)
	older.FirstFailure = metav1.NewMicroTime(at(0))
	e := Evidence{Status: &logged}
	e.AddReport(new(gaps(older, gap(2, v1alpha1.CauseTimeout))))
	if len(logged.WebhookGaps) != 2 || logged.WebhookGaps[1].FailedOpen != 1 {
		t.Errorf("got %+v", logged.WebhookGaps)
	}
}
