package evidence

import "github.com/bootreport/bootreport/api/v1alpha1"

// These facts are the life of an apiserver process.

// Launched is a line that comes before the flags are checked. A process whose flags are wrong never gets to Started.
type Launched struct{ At }

// Started is the start of an apiserver process. Version is empty if the log does not say.
type Started struct {
	At
	Version string
}

// Serving is the moment from which the apiserver takes requests.
type Serving struct{ At }

// FirstBoot shows that the apiserver found etcd empty.
type FirstBoot struct{ At }

// Tracing shows that this process logs slow requests: by its version, its verbosity or a trace.
type Tracing struct{ At }

// Stopping is the beginning of a graceful shutdown.
type Stopping struct{ At }

// MaybeStopping is some part of the process shutting down. It is a Stopping if the process ends soon after.
type MaybeStopping struct{ At }

// Crashed is the end of a process that was not asked to stop, unless its log goes on.
type Crashed struct {
	At
	Crash
}

// Crash is what is recognised of why a process ended. Its fields are those of v1alpha1.APIServer, and its tags are the
// checkpoint's format.
type Crash struct {
	Reason  v1alpha1.CrashReason `json:"crash,omitempty"`
	Cause   v1alpha1.CrashCause  `json:"crashCause,omitempty"`
	Subject string               `json:"crashSubject,omitempty"`
	Hook    string               `json:"failedHook,omitempty"`
}

// OnlyAtStart reports whether it is a fault in the flags or in the files that they name, which a process finds before it serves.
func (c Crash) OnlyAtStart() bool {
	switch c.Reason {
	case v1alpha1.CrashInvalidFlag, v1alpha1.CrashInvalidCertificate, v1alpha1.CrashFileUnreadable, v1alpha1.CrashAddressUnusable,
		v1alpha1.CrashEncryptionConfig, v1alpha1.CrashAuditConfig, v1alpha1.CrashAdmissionConfig, v1alpha1.CrashAuthConfig:
		return true
	}
	return false
}

// SaysMoreThan reports whether it explains a crash of which an earlier line gave the reason. systemd says that a process
// was killed, and then why.
func (c Crash) SaysMoreThan(earlier v1alpha1.CrashReason) bool {
	return c.Reason == v1alpha1.CrashOOMKilled || (earlier == v1alpha1.CrashFatalError && c.OnlyAtStart())
}

// FirstLine is the first line that is left of a container's log. Only a saved log has it.
type FirstLine struct{ At }

// LastLine is where a log breaks off: at its end, or before the next process begins. Only a saved log has it.
type LastLine struct{ At }
