package live

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// Monitor judges whether each registered webhook would answer a call now.
type Monitor struct {
	objects *Objects
	probing bool
	changed func()
	wake    chan struct{}

	mu       sync.Mutex
	version  uint64
	hooks    map[hookKey]*tracked
	byName   map[string][]*tracked
	probes   map[target]*probe
	inFlight int
	began    time.Time
}

// NewMonitor returns a monitor that calls changed when a webhook's state may have changed.
func NewMonitor(objects *Objects, probing bool, changed func()) *Monitor {
	return &Monitor{objects: objects, probing: probing, changed: changed, wake: make(chan struct{}, 1), began: time.Now()}
}

// Wake makes the monitor look at the objects again.
func (m *Monitor) Wake() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// stepPause lets a burst of changes be handled as one.
const stepPause = 10 * time.Millisecond

// Run probes what has changed or is in doubt, until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var handshakes sync.WaitGroup
	defer handshakes.Wait()
	for ctx.Err() == nil {
		m.mu.Lock()
		next := m.step(time.Now())
		for t, p := range m.probes {
			switch {
			case p.running || p.due.IsZero():
			case p.due.After(time.Now()):
				next = soonest(next, p.due)
			case m.inFlight < maxProbes:
				p.running, p.due = true, time.Time{}
				m.inFlight++
				handshakes.Go(func() { m.shake(ctx, t, p) })
			}
		}
		m.mu.Unlock()

		var timer <-chan time.Time
		if !next.IsZero() {
			timer = time.After(time.Until(next))
		}
		select {
		case <-m.wake:
			time.Sleep(stepPause)
		case <-timer:
		case <-ctx.Done():
		}
	}
}

func soonest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func (m *Monitor) shake(ctx context.Context, t target, p *probe) {
	began := time.Now()
	r := t.handshake(ctx)
	m.mu.Lock()
	p.record(r, began, time.Now())
	m.inFlight--
	m.mu.Unlock()
	m.Wake()
}

// step brings every state up to date, and returns when to do so again.
func (m *Monitor) step(now time.Time) (next time.Time) {
	changed := false
	// A Service that is not listed yet must not pass for one that is missing.
	if version := m.objects.version(); version != m.version && m.objects.Problem() == nil {
		m.version = version
		changed = m.resolve(now)
	}
	for _, t := range m.hooks {
		state, reason := t.state, t.reason
		next = soonest(next, t.judge(now))
		changed = changed || state != t.state || reason != t.reason
	}
	if changed {
		m.changed()
	}
	return next
}

// resolve matches the hooks with their Services and probes, and reports whether any registration changed.
func (m *Monitor) resolve(now time.Time) (changed bool) {
	hooks, byName, services := map[hookKey]*tracked{}, map[string][]*tracked{}, map[string]*endpoints{}
	for _, registrations := range m.objects.registrations {
		registrations.Each(func(r registration) {
			for _, h := range r.hooks {
				t := m.hooks[h.key()]
				if t == nil {
					t = &tracked{}
				}
				if !reflect.DeepEqual(&t.hook, &h) {
					t.register(h, now)
					changed = true
				}
				hooks[h.key()], byName[h.Name], services[h.Service] = t, append(byName[h.Name], t), &endpoints{}
			}
		})
	}
	m.objects.services.Each(func(s service) {
		if e := services[s.name]; e != nil {
			e.service = new(s)
		}
	})
	m.objects.slices.Each(func(s endpointSlice) {
		if e := services[s.service]; e != nil {
			e.ready += s.ready
		}
	})

	probes := map[target]*probe{}
	for _, t := range hooks {
		if b := m.backendOf(&t.hook, services[t.Service]); b != t.backend {
			t.backend, t.moved = b, now
		}
		if t.probe = nil; t.backend.address == "" || t.badBundle != "" {
			continue
		}
		key := target{t.backend.address, t.serverName, t.caBundle}
		if probes[key] == nil {
			if probes[key] = m.probes[key]; probes[key] == nil {
				probes[key] = &probe{}
			}
		}
		if t.probe = probes[key]; latest(t.changed, t.moved).Equal(now) {
			t.probe.disturbed = now
			t.probe.request(now)
		}
	}
	changed = changed || len(hooks) != len(m.hooks)
	m.hooks, m.byName, m.probes = hooks, byName, probes
	m.Wake()
	return changed
}

type endpoints struct {
	service *service
	ready   uint64
}

func (m *Monitor) backendOf(h *hook, e *endpoints) backend {
	unverified := func(reason v1alpha1.WebhookReason) backend {
		return backend{state: v1alpha1.WebhookUnverified, reason: reason, endpoints: e.ready}
	}
	down := func(reason v1alpha1.WebhookReason) backend {
		return backend{state: v1alpha1.WebhookNotReady, reason: reason}
	}
	switch {
	case h.Kind == v1alpha1.KindAPIService:
		return backend{}
	// Whoever can register a webhook must not be able to aim the operator at an address of their choice.
	case h.Service == "" || (e.service != nil && e.service.external):
		return unverified(v1alpha1.WebhookExternalAddress)
	case e.service == nil:
		return down(v1alpha1.WebhookReason(v1alpha1.CauseServiceNotFound))
	case !slices.Contains(e.service.ports, h.port):
		return down(v1alpha1.WebhookServicePortNotFound)
	case e.ready == 0:
		return down(v1alpha1.WebhookReason(v1alpha1.CauseNoEndpoints))
	case !m.probing:
		return unverified(v1alpha1.WebhookProbesDisabled)
	}
	if _, err := netip.ParseAddr(e.service.clusterIP); err != nil {
		return unverified(v1alpha1.WebhookProbeInconclusive) // It is headless.
	}
	return backend{address: net.JoinHostPort(e.service.clusterIP, strconv.Itoa(int(h.port))), endpoints: e.ready}
}

// Webhooks returns the registered webhooks, in no order.
func (m *Monitor) Webhooks() []Webhook {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.step(time.Now())
	list := make([]Webhook, 0, len(m.hooks))
	for _, t := range m.hooks {
		list = append(list, t.publish())
	}
	return list
}

// Named returns the registered webhooks that have a name.
func (m *Monitor) Named(name string) []Webhook {
	m.mu.Lock()
	defer m.mu.Unlock()
	var list []Webhook
	for _, t := range m.byName[name] {
		list = append(list, t.publish())
	}
	return list
}

// suspectPause spaces out the probes that failed calls set off.
const suspectPause = time.Second

// Suspect says that a call to a webhook failed at a time on our clock. It reports whether only the apiserver's counters
// can show when that webhook works again.
func (m *Monitor) Suspect(name string, at time.Time) (needsCounters bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.byName[name] {
		t.suspected = latest(t.suspected, at)
		needsCounters = needsCounters || (t.state != v1alpha1.WebhookNotReady && t.Kind != v1alpha1.KindAPIService)
		if p := t.probe; p != nil && p.last.Before(at) {
			p.request(p.last.Add(suspectPause))
			m.Wake()
		}
	}
	return needsCounters
}

// Count takes in the calls that the apiserver counted. echo reports whether our own writes explain failed ones.
func (m *Monitor) Count(sample *Sample, echo func(name string, scope Scope, failed int64) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.hooks {
		calls := sample.Calls[t.counterKey()]
		// Counters go by name alone, and cannot say which of two backends answered. Nor is a success from before we
		// watched any use: the webhook may have changed or died since.
		if sample.From.Before(m.began) || slices.ContainsFunc(m.byName[t.Name], func(o *tracked) bool {
			return o.Kind == t.Kind && (o.Service != t.Service || o.caBundle != t.caBundle || (o.Service == "" && o.url != t.url))
		}) {
			calls.Succeeded = 0
		}
		t.count(sample, calls, calls.Failed > 0 && echo(t.Name, t.Scope, calls.Failed))
		if calls.Failed > 0 && t.probe != nil {
			t.probe.request(sample.To)
		}
	}
	m.Wake()
}

func (h *hook) counterKey() CounterKey {
	if h.Kind == v1alpha1.KindConversion {
		return CounterKey{h.Kind, h.Configuration}
	}
	return CounterKey{h.Kind, h.Name}
}

// Sync returns once every webhook that is Ready by handshake has been probed again. It also gives those that are
// Pending a moment to get their answer, so that a restart or a new report does not show as Unknown.
func (m *Monitor) Sync(ctx context.Context) error {
	asked := time.Now()
	patience := latest(asked.Add(2*settle), m.began.Add(probeTimeout+2*settle))
	err := wait.PollUntilContextCancel(ctx, stepPause, true, func(context.Context) (bool, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		now, done := time.Now(), true
		m.step(now)
		for _, t := range m.hooks {
			if p := t.probe; p != nil && p.outcome == verified && p.last.Before(asked) {
				if done = false; !p.running {
					p.request(now)
					m.Wake()
				}
			}
			if t.state == v1alpha1.WebhookPending && t.Kind != v1alpha1.KindAPIService && now.Before(patience) && t.changed.Before(asked.Add(stepPause)) {
				done = false
			}
		}
		return done, nil
	})
	if err != nil {
		return fmt.Errorf("the webhooks have not all been probed again: %w", err)
	}
	return nil
}
