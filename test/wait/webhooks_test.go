package wait

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/test/rig"
)

func TestManifests(t *testing.T) {
	t.Parallel()
	runAll(t, rig.ForTest(t, withoutOperator), map[string]func(scene){
		"nothing guards them":          nothingGuardsThem,
		"a webhook that fails open":    failsOpen,
		"a webhook that fails closed":  failsClosed,
		"one that fails now and then":  failsNowAndThen,
		"down by its objects":          downByItsObjects,
		"down for its pod's cause":     podsCause,
		"that cause, with a slow list": podsCauseDespiteASlowList,
		"a denial":                     denial,
		"a hang":                       hang,
		"a hang of several dry runs":   hangOfMany,
		"a slow webhook":               slow,
		"an expected webhook":          expectedWebhook,
		"what else names a webhook":    expectedByOtherNames,
		"one name twice":               oneNameTwice,
		"match conditions":             matchConditions,
		"an undecided condition":       undecidedCondition,
		"a condition that fails":       failingCondition,
		"a mutation":                   mutation,
		"their own webhook":            ownWebhook,

		"an error in a reply":       errorInAReply,
		"a rollout":                 rollout,
		"a rollout with no old pod": rolloutWithNoOldPod,
		"a crash loop":              crashLoop,
		"a webhook with no rules":   noRulesYet,
		"no permission to its pods": noRightToServers,

		"an object that exists":          existingObject,
		"an immutable object":            immutableObject,
		"generateName":                   generateName,
		"an invalid object":              invalidObject,
		"a new namespace":                newNamespace,
		"a new namespace with a label":   newLabelledNamespace,
		"a missing namespace":            missingNamespace,
		"a pod with what it refers to":   podWithItsReferences,
		"a kind that is not served":      kindNotServed,
		"a CRD among the manifests":      ownCRD,
		"a conversion webhook":           conversion,
		"a conversion on its Service":    conversionOnTheSameService,
		"a webhook for an older version": equivalentVersion,
		"an aggregated API":              aggregatedAPI,

		"an object that is created meanwhile": createdMeanwhile,
		"a Secret that cannot be decoded":     undecodableSecret,
		"alike but for their defaults":        differentDefaults,
		"alike but for their mutations":       differentMutations,
		"alike but one exists unseen":         oneExistsUnseen,

		"no permission to the counters": noCounters,
		"no permission to the webhooks": noWebhookList,
		"no permission to write":        noWriting,
		"no permission to read":         noReading,
	})
}

// These have a cluster of their own, since other cases guard all workloads of a kind.
func TestPodsOfWorkloads(t *testing.T) {
	t.Parallel()
	runAll(t, rig.ForTest(t, withoutOperator), map[string]func(scene){
		"of each kind":                 podsOfEachKind,
		"of a custom resource":         podsOfACustomResource,
		"and their claims":             claimsOfAStatefulSet,
		"in a new namespace":           podsInANewNamespace,
		"of one that exists":           podsThatExist,
		"with what controllers add":    whatControllersAdd,
		"when the caller is exempt":    exemptCaller,
		"of a mutated template":        mutatedTemplate,
		"with no right to create pods": noRightToPods,
	})
}

// calledAgain waits for more calls than one attempt makes, to show that the gate stays shut after it has seen them.
func (c *command) calledAgain(hook *rig.Webhook) {
	c.t.Helper()
	want := hook.Calls() + 5
	c.holdsUntil(func() error {
		if hook.Calls() < want {
			return fmt.Errorf("%s is not being called", hook.Name)
		}
		return nil
	})
}

func nothingGuardsThem(s scene) {
	other := s.broken("unrelated")
	s.validating(other, guarded("unrelated"))
	dir := s.TempDir()
	must(s, os.WriteFile(filepath.Join(dir, "app.yaml"), []byte(join(configMap("default", "free", "free"), namespace("free", ""))), 0o644))
	s.start("", "-f", dir).exits(0, "Ready for 2 objects: all kinds are served")
	if other.Calls() > 0 {
		s.Error("a webhook that guards none of the objects was called")
	}
}

func failsOpen(s scene) {
	for _, register := range []struct {
		tag string
		do  func(*rig.Webhook, ...string)
	}{{"open-validating", s.validating}, {"open-mutating", s.mutating}} {
		hook, app := s.broken(register.tag), configMap("default", register.tag, register.tag)
		register.do(hook, guarded(register.tag), failOpen)
		s.staysShut(app, "not ready for the manifests after", "Waiting for webhook "+hook.Name+": calls failing, and the apiserver skips it", "Read the log")
		wait := s.waitFor(app, "--allow-unverified").holds("skips it")
		wait.calledAgain(hook)
		hook.SetBehavior(rig.Behavior{})
		wait.exits(0, "Ready for 1 object: "+hook.Name+" answered")
		if s.stored(app) != "" {
			s.Error("the ConfigMap was stored")
		}
	}
}

func failsClosed(s scene) {
	hook, app := s.broken("closed"), configMap("default", "closed", "closed")
	s.validating(hook, guarded("closed"))
	s.staysShut(app, "closed.example.com: bad response", "The apiserver said: .*could not find the requested resource")
	wait := s.waitFor(app).holds("bad response")
	must(s, hook.SetListening(false))
	wait.holds("closed.example.com: connection refused")
	hook.SetBehavior(rig.Behavior{})
	must(s, hook.SetListening(true))
	wait.exits(0, "closed.example.com answered")
}

func failsNowAndThen(s scene) {
	for tag, policy := range map[string]string{"flaky-open": failOpen, "flaky-closed": ""} {
		var calls atomic.Int32
		var mended atomic.Bool
		server := s.serve(func(out http.ResponseWriter, r *http.Request) {
			var review admissionv1.AdmissionReview
			// The first two calls of the wait meet no failure.
			if calls.Add(1)%5 == 1 && !mended.Load() || json.NewDecoder(r.Body).Decode(&review) != nil {
				http.NotFound(out, r)
				return
			}
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
			respond(out, review)
		})
		name := tag + ".example.com"
		s.create(s.configuration("Validating", name, server, guarded(tag), policy))
		app := configMap("default", tag, tag)
		// Only the apiserver's counters show the wait that a call has failed.
		must(s, rig.Eventually(s.Context(), func(ctx context.Context) error {
			if err := s.cluster.Client.Create(ctx, s.decode(app), client.DryRunAll); calls.Load() == 0 {
				return errors.Join(errors.New("the webhook is not called yet"), err)
			}
			return nil
		}))
		wait := s.waitFor(app).holds(name + ": it fails now and then")
		mended.Store(true)
		wait.exits(0, name+" answered")
	}
}

func downByItsObjects(s scene) {
	ctx := s.Context()
	hook, err := s.cluster.NewWebhook(ctx, rig.WebhookOptions{Name: "down.example.com", FailOpen: true})
	must(s, err)
	must(s, hook.SetRegistered(ctx, true), hook.SetListening(true))
	wait := s.waitFor("{apiVersion: v1, kind: ConfigMap, metadata: {name: down, labels: " + s.toJSON(hook.CallLabels()) + "}}")
	wait.holds("down.example.com: Service not found")
	must(s, hook.SetService(ctx, true))
	wait.holds("down.example.com: no ready endpoints")
	failures, err := s.cluster.APIServer.FailureLines(hook.Name)
	if len(failures) > 0 || err != nil {
		s.Errorf("calls went to a webhook that was known to be down: %q, %v", failures, err)
	}
	must(s, hook.SetEndpoints(ctx, true))
	wait.holds("down.example.com: no caBundle")
	must(s, hook.SetCABundle(ctx, true))
	wait.exits(0, "down.example.com answered")
}

func denial(s scene) {
	denier, other, app := s.backend("denier"), s.broken("beside-denier"), configMap("default", "denied", "denied")
	denier.SetBehavior(rig.Behavior{Deny: true})
	s.validating(denier, guarded("denied"))
	s.validating(other, guarded("denied"), failOpen)
	wait := s.waitFor(app).holds("beside-denier.example.com: calls failing")
	other.SetBehavior(rig.Behavior{})
	wait.exits(0, `The dry run of ConfigMap denied \(standard input:1\) was refused: .*told to deny`, "beside-denier.example.com and denier.example.com answered")

	// A mutating webhook's denial ends the chain.
	early := s.backend("early-denier")
	early.SetBehavior(rig.Behavior{Deny: true})
	s.mutating(early, guarded("denied"))
	s.staysShut(app, "beside-denier.example.com: the dry run .* does not get as far", "--allow-unverified")
}

func hang(s scene) {
	for tag, policy := range map[string]string{"hang-open": failOpen, "hang-closed": ""} {
		hook := s.backend(tag)
		// Calls that have begun stay stuck, so only a new one can show that it works.
		hook.SetBehavior(rig.Behavior{Delay: time.Hour})
		s.validating(hook, guarded(tag), policy)
		wait := s.waitFor(configMap("default", tag, tag)).holds(hook.Name + ": no answer yet to a dry run")
		hook.SetBehavior(rig.Behavior{})
		wait.exits(0, hook.Name+" answered")
		s.neverTimedOut(hook.Name)
	}
}

func (s scene) neverTimedOut(webhook string) {
	s.Helper()
	output, err := os.ReadFile(s.cluster.APIServer.LogPath)
	must(s, err)
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, webhook) && strings.Contains(line, "deadline exceeded") {
			s.Fatalf("it sat out the webhook's timeout: %s", line)
		}
	}
}

// An overloaded apiserver or webhook looks like one that hangs, and must not be sent every dry run again and again.
func hangOfMany(s scene) {
	var mu sync.Mutex
	calls, hanging := map[string]int{}, true
	server := s.serve(func(out http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		mu.Lock()
		calls[review.Request.Namespace]++
		hangs := hanging
		mu.Unlock()
		if hangs {
			<-r.Context().Done()
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		respond(out, review)
	})
	const name = "overloaded.example.com"
	s.create(s.configuration("Validating", name, server, guarded("overloaded")))
	var apps []string
	for _, in := range []string{"overloaded-a", "overloaded-b", "overloaded-c"} {
		s.create(namespace(in, ""))
		apps = append(apps, configMap(in, "app", "overloaded"))
	}

	wait := s.waitFor(join(apps...)).holds(name + ": no answer yet to a dry run")
	wait.holdsUntil(func() error {
		mu.Lock()
		defer mu.Unlock()
		counts := slices.Sorted(maps.Values(calls))
		if len(counts) < len(apps) || counts[2] < 4 {
			return fmt.Errorf("no dry run is being repeated: %v", calls)
		}
		if counts[1] > 2 {
			s.Errorf("several dry runs were repeated, although none was answered: %v", calls)
		}
		hanging = false
		return nil
	})
	wait.exits(0, name+" answered")
	s.neverTimedOut(name)
}

func slow(s scene) {
	hook := s.backend("slow")
	hook.SetBehavior(rig.Behavior{Delay: 2500 * time.Millisecond})
	s.validating(hook, guarded("slow"), failOpen)
	s.waitFor(configMap("default", "slow", "slow")).exits(0, "slow.example.com answered")
}

func expectedWebhook(s scene) {
	hook := s.backend("awaited")
	s.validating(s.backend("awaited-elsewhere"), guarded("awaited-elsewhere"))
	app := configMap("default", "awaited", "awaited")
	s.waitFor(app, "--expect-webhook=awaited-else*").holds("it guards none of the objects")
	wait := s.waitFor(app, "--expect-webhook=awaited.*").holds(`webhook awaited\.\*: it is not registered`)
	s.validating(hook, guarded("awaited"))
	wait.exits(0, "awaited.example.com answered")
}

func expectedByOtherNames(s scene) {
	hook := s.backendWith(rig.WebhookOptions{Name: "named.example.com", Namespace: "named", Service: "injector"})
	app := configMap("default", "named", "named")
	var waits []*command
	for _, entry := range []string{"named-config", "named/injector", "named*inj?ctor"} {
		waits = append(waits, s.waitFor(app, "--expect-webhook="+entry).holds(regexp.QuoteMeta(entry)+": it is not registered"))
	}
	configuration := s.decode(s.configuration("Validating", hook.Name, s.toJSON(hook.ClientConfig()), guarded("named")))
	configuration.SetName("named-config")
	s.create(s.toJSON(configuration.Object))
	for _, wait := range waits {
		wait.exits(0, "named.example.com answered")
	}
	s.waitFor(app, "--expect-webhook=named-config,other/injector").holds("other/injector: it is not registered").neverSaid("named-config")
}

func oneNameTwice(s scene) {
	good, bad := s.backend("twin"), s.broken("twin-bad")
	s.validating(good, guarded("twin"), failOpen)
	second := s.decode(s.configuration("Validating", good.Name, s.toJSON(bad.ClientConfig()), guarded("twin"), failOpen))
	second.SetName("twin-2")
	s.create(s.toJSON(second.Object))
	wait := s.waitFor(configMap("default", "twin", "twin")).holds("twin.example.com: calls failing")
	bad.SetBehavior(rig.Behavior{})
	wait.exits(0, "twin.example.com answered")
}

func condition(expression string) string {
	return fmt.Sprintf("matchConditions: [{name: only, expression: %q}]", expression)
}

func matchConditions(s scene) {
	const mayCreateSecrets = `authorizer.group("").resource("secrets").check("create").allowed()`
	for i, test := range []struct {
		expression string
		guards     bool
	}{
		{`object.metadata.name == "conditional"`, true},
		{`object.metadata.name == "other"`, false},
		{`"system:masters" in request.userInfo.groups`, true},
		{`request.userInfo.username != "admin"`, false},
		{mayCreateSecrets, true},
		{"!" + mayCreateSecrets, false},
		// The apiserver skips a fail-open webhook whose condition fails.
		{`object.data.absent == "x"`, false},
	} {
		tag := fmt.Sprint("condition-", i)
		hook := s.broken(tag)
		s.validating(hook, guarded(tag), failOpen, condition(test.expression))
		wait := s.waitFor(configMap("default", "conditional", tag))
		if test.guards {
			wait.holds(hook.Name + ": calls failing")
			hook.SetBehavior(rig.Behavior{})
			wait.exits(0, hook.Name+" answered")
		} else {
			wait.exits(0, "no registered webhook is in the way")
		}
	}
}

func undecidedCondition(s scene) {
	s.validating(s.broken("undecided"), guarded("undecided"), failOpen, condition(`!has(request.options.dryRun)`))
	app := configMap("default", "undecided", "undecided")
	s.staysShut(app, "undecided.example.com: it was not called, but it may guard ConfigMap undecided .*options of the request")
	s.waitFor(app, "--allow-unverified").exits(0, "Not verified: webhook undecided.example.com", "as far as could be checked")
}

// The first webhook swaps a label, which takes the object from one validating webhook and brings it to another.
func mutation(s scene) {
	var calls atomic.Int32
	relabel := s.serve(func(out http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		// Its first call is skipped, so the first dry run does not show the change.
		if calls.Add(1) > 1 && json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
				Patch: []byte(`[{"op": "replace", "path": "/metadata/labels/test", "value": "after"}]`)}
			respond(out, review)
		}
	})
	after, earlier := s.broken("after"), s.broken("a-earlier")
	s.validating(s.backend("before"), guarded("before"), failOpen)
	s.validating(after, guarded("after"), failOpen)
	// This one has had its turn by the time the label changes.
	s.mutating(earlier, guarded("after"), failOpen)
	s.create(s.configuration("Mutating", "relabel.example.com", relabel, guarded("before"), failOpen))
	wait := s.waitFor(configMap("default", "mutated", "before")).holds("after.example.com: calls failing")
	after.SetBehavior(rig.Behavior{})
	wait.exits(0, "after.example.com and relabel.example.com answered")
}

func ownWebhook(s scene) {
	configuration := s.configuration("Validating", "own.example.com", s.toJSON(s.broken("own").ClientConfig()), guarded("own"))
	s.waitFor(join(configuration, configMap("default", "own", "own"))).
		exits(0, "Webhook own.example.com was not checked: .* It will guard ConfigMap own", "as far as could be checked")
}

// The apiserver refuses the request without a call if the condition of a fail-closed webhook fails.
func failingCondition(s scene) {
	s.validating(s.backend("bad-condition"), guarded("bad-condition"), condition(`object.data.absent == "x"`))
	app := configMap("default", "bad-condition", "bad-condition")
	must(s, rig.Eventually(s.Context(), func(ctx context.Context) error {
		if s.cluster.Client.Create(ctx, s.decode(app), client.DryRunAll) == nil {
			return errors.New("the apiserver has not loaded the webhook")
		}
		return nil
	}))
	s.waitFor(app).exits(0, "The dry run of ConfigMap bad-condition .* was refused: .*no such key").neverSaid("no registered webhook is in the way")
}
