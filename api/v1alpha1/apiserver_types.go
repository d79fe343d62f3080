package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// APIServer is one start of a kube-apiserver process.
type APIServer struct {
	// name is the name of its pod, or the best name that a saved log gives.
	// +required
	// +kubebuilder:validation:MaxLength=320
	Name string `json:"name"`

	// version is its Kubernetes version.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Version string `json:"version,omitempty"`

	// startedAt is when it started. It is unset if the beginning of its log is
	// gone.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	StartedAt *metav1.MicroTime `json:"startedAt,omitempty"`

	// servingAt is when it began to serve.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	ServingAt *metav1.MicroTime `json:"servingAt,omitempty"`

	// stoppedAt is when it began to shut down. A process that was killed has
	// none.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	StoppedAt *metav1.MicroTime `json:"stoppedAt,omitempty"`

	// crashedAt is when it ended without being asked to, if the evidence says so.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9-]{10}T[0-9:]{8}\.[0-9]{6}Z$`
	CrashedAt *metav1.MicroTime `json:"crashedAt,omitempty"`

	// crashReason is what its last error was about: InvalidFlag (also a feature
	// gate or an admission plugin), InvalidCertificate (or key), FileUnreadable,
	// EncryptionConfig, AuditConfig, AdmissionConfig, AuthConfig, PortInUse,
	// AddressUnusable (one that the node lacks, or of the wrong IP family),
	// EtcdUnreachable, PostStartHookFailed, DiskFull, TooManyOpenFiles,
	// LeaderElectionLost, Panic or FatalError (any other). From a saved journal it
	// may be what systemd said: OOMKilled, Killed, Exited.
	// +optional
	CrashReason CrashReason `json:"crashReason,omitempty"`

	// crashCause is what its log shows behind the reason. For PostStartHookFailed
	// it is APINotServed, Undecryptable, Webhook, Certificate or Etcd. For
	// EtcdUnreachable it is Certificate, DNS or ConnectionRefused.
	// +optional
	CrashCause CrashCause `json:"crashCause,omitempty"`

	// crashSubject names the flag, feature gate, admission plugin, file, kind,
	// webhook or etcd member that the reason or the cause is about. It is never a
	// flag's value, except for the path of a file.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	CrashSubject string `json:"crashSubject,omitempty"`

	// failedHook is the post-start hook that failed, if it is one of Kubernetes'
	// own.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	FailedHook string `json:"failedHook,omitempty"`
}

// CrashReason says how an apiserver process ended.
// +kubebuilder:validation:MaxLength=64
type CrashReason string

// The values of CrashReason.
const (
	CrashInvalidFlag         CrashReason = "InvalidFlag"
	CrashInvalidCertificate  CrashReason = "InvalidCertificate"
	CrashFileUnreadable      CrashReason = "FileUnreadable"
	CrashEncryptionConfig    CrashReason = "EncryptionConfig"
	CrashAuditConfig         CrashReason = "AuditConfig"
	CrashAdmissionConfig     CrashReason = "AdmissionConfig"
	CrashAuthConfig          CrashReason = "AuthConfig"
	CrashAddressUnusable     CrashReason = "AddressUnusable"
	CrashDiskFull            CrashReason = "DiskFull"
	CrashTooManyOpenFiles    CrashReason = "TooManyOpenFiles"
	CrashEtcdUnreachable     CrashReason = "EtcdUnreachable"
	CrashPostStartHookFailed CrashReason = "PostStartHookFailed"
	CrashPortInUse           CrashReason = "PortInUse"
	CrashLeaderElectionLost  CrashReason = "LeaderElectionLost"
	CrashFatalError          CrashReason = "FatalError"
	CrashPanic               CrashReason = "Panic"
	CrashOOMKilled           CrashReason = "OOMKilled"
	CrashKilled              CrashReason = "Killed"
	CrashExited              CrashReason = "Exited"
)

// CrashCause says why a post-start hook failed, or why etcd was not reached.
// +kubebuilder:validation:MaxLength=64
type CrashCause string

// The values of CrashCause.
const (
	CrashByAPINotServed      CrashCause = "APINotServed"
	CrashByUndecryptable     CrashCause = "Undecryptable"
	CrashByWebhook           CrashCause = "Webhook"
	CrashByCertificate       CrashCause = "Certificate"
	CrashByDNS               CrashCause = "DNS"
	CrashByConnectionRefused CrashCause = "ConnectionRefused"
	CrashByEtcd              CrashCause = "Etcd"
)
