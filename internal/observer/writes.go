package observer

import (
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/live"
)

// Writes recognises echoes: failed calls that our own writes cause. A dead fail-open webhook on */* fails at every
// write, and if each failure were written down there would be no end to it.
//
// Selectors and match conditions cannot be evaluated here, so it goes by behaviour. A webhook whose rules cover what
// we write, and that has failed during several writes in a row and at no other time, is called by our writes.
type Writes struct {
	mu     sync.Mutex
	recent []*write
	count  uint64
	hooks  map[string]*echoes
}

type write struct {
	id       uint64
	resource schema.GroupResource
	// ended is zero while it is in progress.
	began, ended time.Time
}

type echoes struct {
	// streak counts writes in a row with a failure. It stops at echoStreak.
	streak int
	// claimed are the recent writes that already account for a failure.
	claimed []uint64
	// last is the newest of them.
	last *write
}

const (
	echoStreak = 3
	// echoSlack allows for the error in a failure's time on our clock.
	echoSlack = 250 * time.Millisecond
	// echoDelay is the longest that an echo takes to show, which is two scrapes.
	echoDelay    = 20 * time.Second
	recentWrites = 256
)

// apiPath finds the group, resource and subresource in the path of a request.
var apiPath = regexp.MustCompile(`/(?:api|apis/([^/]+))/v[^/]+/(?:namespaces/[^/]+/)?([^/]+)(?:/[^/]+(/[^/]+)?)?$`)

func resourceOf(path string) schema.GroupResource {
	match := apiPath.FindStringSubmatch(path)
	if match == nil {
		return schema.GroupResource{}
	}
	return schema.GroupResource{Group: match[1], Resource: match[2] + match[3]}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Wrap makes a transport note its writes.
func (w *Writes) Wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method != http.MethodGet {
			defer w.end(w.begin(resourceOf(r.URL.Path), time.Now()))
		}
		return next.RoundTrip(r)
	})
}

func (w *Writes) begin(resource schema.GroupResource, now time.Time) *write {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count++
	current := &write{id: w.count, resource: resource, began: now}
	w.recent = append(w.recent[max(0, len(w.recent)+1-recentWrites):], current)
	return current
}

func (w *Writes) end(current *write) {
	w.mu.Lock()
	defer w.mu.Unlock()
	current.ended = time.Now()
}

// causedFailure reports whether a failed call in the log is an echo.
func (w *Writes) causedFailure(webhook string, scope live.Scope, at time.Time) bool {
	return w.caused("log "+webhook, scope, at, at, 1)
}

// causedFailures reports whether the failed calls that metrics counted in an interval are all echoes.
func (w *Writes) causedFailures(webhook string, scope live.Scope, from, to time.Time, failed int64) bool {
	return w.caused("metrics "+webhook, scope, from, to, int(failed))
}

// echoing reports whether our next write would fail a webhook again. It would not if the webhook's registration has
// changed since the last echo, or if a later write of the same kind has had time to show a failure and has not.
func (w *Writes) echoing(webhook string, changed, now time.Time) bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	var last *write
	for _, e := range []*echoes{w.hooks["log "+webhook], w.hooks["metrics "+webhook]} {
		if e != nil && e.streak == echoStreak && (last == nil || e.last.id > last.id) {
			last = e.last
		}
	}
	return last != nil && last.began.After(changed) && !slices.ContainsFunc(w.recent, func(wr *write) bool {
		return wr.resource == last.resource && wr.began.Sub(last.began) > echoSlack && !wr.ended.IsZero() && now.Sub(wr.ended) > echoDelay
	})
}

func (w *Writes) caused(key string, scope live.Scope, from, to time.Time, failed int) bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	calls := func(wr *write) bool { return scope.MayMatch(wr.resource) }
	if !slices.ContainsFunc(w.recent, calls) {
		return false
	}
	if w.hooks[key] == nil {
		if w.hooks == nil || len(w.hooks) >= v1alpha1.MaxWebhooks {
			w.hooks = map[string]*echoes{}
		}
		w.hooks[key] = &echoes{}
	}
	e := w.hooks[key]
	claimed := 0
	for _, wr := range slices.Backward(w.recent) {
		during := !wr.began.After(to) && (wr.ended.IsZero() || from.Sub(wr.ended) < echoSlack)
		// Once it is known to echo, one write may fail it often: the apiserver admits again when it retries.
		if during && calls(wr) && claimed < failed && (e.streak == echoStreak || !slices.Contains(e.claimed, wr.id)) {
			e.claimed = append(e.claimed[max(0, len(e.claimed)+1-echoStreak*echoStreak):], wr.id)
			if claimed++; e.last == nil || wr.id > e.last.id {
				e.last = wr
			}
		}
	}
	switch {
	case e.streak == echoStreak:
	case claimed < failed:
		e.streak = 0
	default:
		e.streak = min(e.streak+claimed, echoStreak)
	}
	return claimed == failed && e.streak == echoStreak
}
