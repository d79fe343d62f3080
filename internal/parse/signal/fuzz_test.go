package signal

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// FuzzTraces reads any text, starting from traces and from a line of every other kind. The facts must keep their
// promises, and must not depend on where the state is saved.
func FuzzTraces(f *testing.F) {
	for _, c := range traceCases {
		f.Add(strings.Join(c.lines, "\n"), false)
	}
	f.Add(strings.Join([]string{version(0, "v1.30.3"), dial(1), adding(1, "a.b"), dial(9), serving(9), hooksRan(9), adding(9, "c.d"), shutdown(9)}, "\n"), false)
	f.Add(strings.Join([]string{allocated(0, "a/b"), evaluator(0, "a.b.c"), klog(0, "dispatcher.go", failing("open", post+refused))}, "\n"), false)
	f.Add(unhandled("cacher.go", "cacher (a): unexpected ListAndWatch error: failed to list a: conversion webhook for a.b/v1, Kind=C failed: "+post), false)
	f.Add(zap(0, "txn/util.go", "apply request took too long", "took", "1s", "request", `key:"/registry/leases/a/b"`), true)
	f.Fuzz(func(t *testing.T, log string, etcd bool) {
		facts := parse(evidence.Origin{Etcd: etcd}, noon, log)
		for _, fact := range facts {
			checkPromises(t, fact)
		}
		if diff := cmp.Diff(facts, parseRestoring(t, evidence.Origin{Etcd: etcd}, noon, log, always), compareTimes); diff != "" {
			t.Errorf("(-straight +restored):\n%s", diff)
		}
	})
}

var safeName = regexp.MustCompile(`^[\w./+-]*$`)

func checkPromises(t *testing.T, fact evidence.Fact) {
	t.Helper()
	times, names := []time.Time{fact.Time()}, []string(nil)
	switch f := fact.(type) {
	case evidence.Started:
		names = []string{f.Version}
	case evidence.GroupAdded:
		names = []string{f.Group}
	case evidence.GroupUsed:
		names = []string{f.Group, f.Resource}
	case evidence.ServiceCreated:
		names = []string{f.Service}
	case evidence.CallFailed:
		names = []string{f.Webhook, f.Service}
	case evidence.CallAnswered:
		names = []string{f.Webhook}
	case evidence.EtcdWait:
		times, names = append(times, f.Start, f.End), []string{f.Lease}
		if f.Latency < evidence.MinEtcdWait || f.Latency > f.End.Sub(f.Start) {
			t.Errorf("impossible wait: %+v", f)
		}
		if f.End.After(f.Time().Add(time.Second)) {
			t.Errorf("a wait ends after it was logged at %v: %+v", f.Time(), f)
		}
	}
	for _, name := range names {
		if !safeName.MatchString(name) || len(name) > v1alpha1.MaxNameLength {
			t.Errorf("%T has the name %q", fact, name)
		}
	}
	for _, at := range times {
		if at.Location() != time.UTC || at.Nanosecond()%1000 != 0 {
			t.Errorf("%T has the time %v", fact, at)
		}
	}
}
