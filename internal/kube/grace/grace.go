// Package grace tells a lasting failure to read something from the hiccup of a restart.
package grace

import (
	"errors"
	"net"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/bootreport/bootreport/internal/evidence"
)

// Period is how long something that used to work may fail before that is a problem. A restarted apiserver refuses
// even permitted requests until it has loaded its RBAC rules.
const Period = 20 * time.Second

// Tracker follows the attempts to read one thing. The zero value has seen none.
type Tracker struct {
	worked       bool
	failingSince time.Time
	problem      error
}

// Note takes the result of an attempt, and reports whether Health changed.
func (t *Tracker) Note(err error, now time.Time) bool {
	if err == nil {
		changed := !t.worked || t.problem != nil
		*t = Tracker{worked: true}
		return changed
	}
	// No status can be written while no apiserver answers, so that time does not use up the grace.
	if t.failingSince.IsZero() || IsOutage(err) {
		t.failingSince = now
	}
	if t.worked && now.Sub(t.failingSince) < Period {
		return false
	}
	// The first error stays. Later ones differ in ports and ids, and each new text would be a write.
	if t.problem != nil && apierrors.ReasonForError(t.problem) == apierrors.ReasonForError(err) {
		return false
	}
	t.problem = err
	return true
}

// IsOutage reports whether an error is a failure to connect.
func IsOutage(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && network.Op == "dial"
}

// Health returns the state after the last attempt. It has an error only for a lasting failure.
func (t *Tracker) Health() evidence.Health {
	return evidence.Health{Working: t.worked && t.problem == nil, Err: t.problem}
}
