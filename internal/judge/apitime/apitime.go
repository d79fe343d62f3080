// Package apitime gives times the form that they have in a status.
package apitime

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Of gives a time as it comes back from the API server, so that an unchanged status compares equal.
func Of(t time.Time) metav1.MicroTime {
	return metav1.NewMicroTime(t.UTC().Truncate(time.Microsecond))
}

// Text gives a time as a message has it. An age would change the message, and cause a write, every second.
func Text(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// Optional is like Of, but nil for the zero time.
func Optional(t time.Time) *metav1.MicroTime {
	if t.IsZero() {
		return nil
	}
	return new(Of(t))
}
