package conditions

import (
	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/apitime"
)

// APIServerOf returns a process as a status lists it.
func APIServerOf(p *ledger.Process) v1alpha1.APIServer {
	return v1alpha1.APIServer{
		Name: p.Name, Version: p.Version,
		StartedAt: apitime.Optional(p.Started), ServingAt: apitime.Optional(p.Serving), StoppedAt: apitime.Optional(p.Stopped),
		CrashedAt:   apitime.Optional(p.Crashed),
		CrashReason: p.Crash.Reason, CrashCause: p.Crash.Cause, CrashSubject: p.Crash.Subject, FailedHook: p.Crash.Hook,
	}
}
