package resource

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// readApplication does not go by health alone: an Application can be Healthy while its sync fails or has not begun.
func readApplication(r *Resource, f fields) {
	status, operation := f.part("status"), f.part("status.operationState")
	health, phase, synced := word(status.text("health.status")), operation.text("phase"), status.text("sync.status") == "Synced"
	running := phase == "Running" || phase == "Terminating"
	retries, _ := operation.number("retryCount")
	automated := f.part("spec.syncPolicy.automated") != nil && f.get("spec.syncPolicy.automated.enabled") != false
	all := conditionsOf(f)
	blocking := cmp.Or(all.find("ComparisonError"), all.find("InvalidSpecError"), all.find("UnknownError"))
	// Argo CD leaves a failed operation in place for as long as there is nothing to sync.
	failed := (phase == "Failed" || phase == "Error") && (!synced || (!isOutdated(status) && hasFailedHook(operation)))
	if !running && !failed && !synced {
		blocking = cmp.Or(blocking, all.find("SyncError"))
	}

	r.AwaitsAddresses, r.Syncing = true, running || failed
	r.State, r.ReadyAt, r.Failure = Working, time.Time{}, nil
	r.Since = evidence.Latest(r.Created, status.time("health.lastTransitionTime"), operation.time("startedAt"), operation.time("finishedAt"))
	r.Delay = delay(v1alpha1.StuckOverdue, "is "+cmp.Or(health, "not healthy"), Patience)
	// The first entry of the history is of a sync that may never have become healthy.
	r.WasReady = len(status.list("history")) > 1 || (running && len(status.list("history")) == 1)
	r.addTarget(f.text("spec.destination.namespace"))
	switch {
	case blocking.kind != "":
		blocking.reason = blocking.kind
		r.fail(blocking)
		r.Failure.Own = r.Failure.Missing.IsZero() && r.Failure.Webhook == ""
	case running && retries > 0 && !operation.time("finishedAt").IsZero():
		r.failSync(operation)
	case running:
		r.Delay = delay(v1alpha1.StuckOverdue, "has not finished its sync", LongPatience)
	case failed:
		r.failSync(operation)
		r.Failure.GaveUp = true
	case health == "" && len(operation) == 0:
		r.setUnobserved()
	case health == "Degraded":
		r.fail(condition{reason: health, message: status.text("health.message")})
		r.Failure.Detail, r.Failure.Derived = "is Degraded", true
	case status.text("sync.status") == "Unknown":
		r.Delay.Detail = "has not been compared with its source"
	case health == "Suspended":
		r.suspend("is suspended")
	case !synced && !automated && (health == "Missing" || len(operation) == 0):
		r.suspend("has not been synced, and has no automated sync")
	case health == "Healthy" && (synced || len(operation) > 0):
		r.setReady(cmp.Or(status.time("health.lastTransitionTime"), r.Since))
	case len(operation) == 0:
		r.Delay.Detail = "has not begun to sync"
	}
	for _, managed := range slices.Concat(status.list("resources"), operation.list("syncResult.resources")) {
		if kind := managed.text("kind"); kind == KindCRD || kind == KindJob {
			r.Unmarked = appendKey(r.Unmarked, managedKey(managed))
		}
	}
	if r.State != Ready {
		r.readManaged(status, running)
	} else if history := status.list("history"); len(history) == 1 {
		r.Install.SyncedAt = history[0].time("deployedAt")
		r.ReadyAt = evidence.Latest(r.ReadyAt, r.Install.SyncedAt) // It can be Healthy before its last hook has run.
	}
	if !r.WasReady && retries > 0 {
		r.readRetries(operation, retries)
	}
	server, name := strings.TrimSuffix(f.text("spec.destination.server"), "/"), f.text("spec.destination.name")
	r.keepLocal(name == "in-cluster" || (name == "" && (server == "" || strings.HasPrefix(server, "https://kubernetes.default"))))
}

// readRetries works out when a sync's tries failed, of which a success leaves only the count. Argo CD raises that before it
// sleeps, so its first pause is already twice the duration.
func (r *Resource) readRetries(operation fields, retries int64) {
	backoff := operation.part("operation.retry.backoff")
	durationOr := func(field string, usual time.Duration) time.Duration {
		text := backoff.text(field)
		if _, err := strconv.Atoi(text); err == nil {
			text += "s"
		}
		given, _ := time.ParseDuration(text)
		return cmp.Or(max(given, 0), usual)
	}
	// Argo CD's defaults are 5s, a factor of 2, and at most 3m.
	factor, _ := backoff.number("factor")
	pause, longest := durationOr("duration", 5*time.Second), durationOr("maxDuration", 3*time.Minute)
	began := operation.time("startedAt")
	next := began
	const maxRetries = 1000
	for range min(retries, maxRetries) {
		pause = time.Duration(min(float64(pause)*float64(cmp.Or(max(factor, 0), 2)), float64(longest)))
		next = next.Add(pause)
	}
	r.Install.RetryPause, r.Install.RetrySetting = pause, "syncPolicy.retry.backoff"
	if !began.IsZero() {
		r.Install.Setbacks = []Setback{{Cause: v1alpha1.StuckFailed, Detail: "its sync failed", Since: began, Last: next.Add(-pause)}}
	}
}

func hasFailedHook(operation fields) bool {
	return slices.ContainsFunc(operation.list("syncResult.resources"), func(result fields) bool {
		return result.text("hookType") != "" && (result.text("hookPhase") == "Failed" || result.text("hookPhase") == "Error")
	})
}

// isOutdated reports whether the last sync was of another revision than the one that is wanted now.
func isOutdated(status fields) bool {
	wanted, synced := status.part("sync"), status.part("operationState.syncResult")
	return wanted.text("revision") != synced.text("revision") || !reflect.DeepEqual(wanted.get("revisions"), synced.get("revisions"))
}

func (r *Resource) failSync(operation fields) {
	failed := condition{reason: "SyncFailed", message: operation.text("message"), since: operation.time("finishedAt")}
	var rejected fields
	var awaited []Key
	for _, result := range operation.list("syncResult.resources") {
		switch phase := result.text("hookPhase"); {
		case result.text("status") == "SyncFailed" && rejected == nil:
			rejected, failed.message = result, cmp.Or(result.text("message"), failed.message)
		case result.text("status") != "SyncFailed" && (phase == "Failed" || phase == "Error"):
			awaited = appendKey(awaited, managedKey(result))
		}
	}
	r.fail(failed)
	f := r.Failure
	f.Since = evidence.Earliest(f.Since, operation.time("startedAt"))
	switch {
	case rejected != nil && f.Missing.IsZero() && f.Webhook == "":
		f.Own, f.Detail = true, "cannot apply "+managedKey(rejected).String()+": "+f.Detail
		if !f.isRecognised() {
			f.Cause = v1alpha1.StuckApplyRejected
		}
	case rejected == nil && len(awaited) > 0:
		f.Cause, f.Detail, f.Own, f.Awaited = v1alpha1.StuckOverdue, "failed while it waited for "+awaited[0].String(), false, awaited
		f.Missing, f.Webhook, f.Service = Key{}, "", Key{}
	}
}

func managedKind(managed fields) schema.GroupKind {
	return schema.GroupKind{Group: managed.text("group"), Kind: managed.text("kind")}
}

func managedKey(managed fields) Key {
	return KeyOf(KindName(managedKind(managed)), managed.text("namespace"), managed.text("name"))
}

// awaitedInMessage is the first object that a sync waits for. It has no namespace.
var awaitedInMessage = regexp.MustCompile(`waiting for (?:healthy state of|completion of hook) [a-z0-9.-]*/(\w+)/([a-z0-9.:-]+)`)

// readManaged finds what it waits for and what it has yet to apply. From 3.0 on, these lists do not say which object is healthy.
func (r *Resource) readManaged(status fields, syncing bool) {
	named := awaitedInMessage.FindStringSubmatch(status.text("operationState.message"))
	applied := map[Key]bool{}
	for _, result := range status.list("operationState.syncResult.resources") {
		key := managedKey(result)
		applied[key] = result.text("status") == "Synced"
		isAwaited := (applied[key] || result.text("hookType") != "") && result.text("hookPhase") != "Succeeded"
		if isNamed := named != nil && named[1] == result.text("kind") && named[2] == key.Name; syncing && isNamed && r.Named.IsZero() {
			r.Named, isAwaited = key, true
		}
		if syncing && isAwaited && canBeAwaited(managedKind(result)) {
			r.Parts = append(r.Parts, key)
		}
	}
	for _, managed := range status.list("resources") {
		key := managedKey(managed)
		if managed.isTrue("hook") || managed.isTrue("requiresPruning") {
			continue
		}
		r.addTarget(key.Namespace)
		if managed.text("status") != "Synced" && !applied[key] {
			r.Planned = append(r.Planned, key)
		}
		if !syncing && canBeAwaited(managedKind(managed)) {
			r.Parts = append(r.Parts, key)
		}
	}
	r.Parts, r.Planned = slices.Clip(r.Parts), slices.Clip(r.Planned)
}
