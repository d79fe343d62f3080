package phrase

import (
	"cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

const (
	readLastLines = "Read the last lines of its log for the cause."
	mountIt       = "In a static pod, a hostPath volume must mount it."
)

var crashes = map[v1alpha1.CrashReason]Trouble{
	v1alpha1.CrashInvalidFlag: {"refused its flags",
		"Correct or remove that setting in its manifest or unit. After an upgrade, look for flags and feature gates that the release removed."},
	v1alpha1.CrashInvalidCertificate: {"could not use a certificate or key",
		"Check that each certificate and key in its flags is whole, in PEM, and one of a matching pair. Make a damaged one again."},
	v1alpha1.CrashFileUnreadable: {"could not open a file",
		"Put the file on that node where the apiserver's user can open it, or correct the flag that names it. " + mountIt},
	v1alpha1.CrashEncryptionConfig: {"could not load its encryption configuration",
		"Check that the file of --encryption-provider-config exists and is valid, with keys of 16, 24 or 32 bytes in base64. " + mountIt},
	v1alpha1.CrashAuditConfig: {"could not set up its audit log",
		"Check that the file of --audit-policy-file is a valid audit.k8s.io/v1 Policy, and that --audit-log-path can be written. " +
			"In a static pod, hostPath volumes must mount both."},
	v1alpha1.CrashAdmissionConfig: {"could not load its admission configuration",
		"Check that the file of --admission-control-config-file exists, and is valid for each enabled plugin. " + mountIt},
	v1alpha1.CrashAuthConfig: {"could not load its authentication or authorization configuration",
		"Check the --oidc-, --authentication- and --authorization- flags, and the files that they name. " +
			"In a static pod, hostPath volumes must mount those."},
	v1alpha1.CrashAddressUnusable: {"had no address that it could use",
		"Set --advertise-address and --bind-address to an address that the node has, of the same IP family as --service-cluster-ip-range."},
	v1alpha1.CrashDiskFull:         {"found its disk full", "Free space on that node. Audit logs and images are the usual causes."},
	v1alpha1.CrashTooManyOpenFiles: {"could open no more files", "Raise its limit of open files, and the node's fs.inotify.max_user_instances."},
	v1alpha1.CrashEtcdUnreachable:  {"gave up waiting for etcd", "Check that etcd is running, and --etcd-servers and its certificates."},
	v1alpha1.CrashPostStartHookFailed: {"died in a post-start hook",
		"No known cause is in its log. Read the errors between its start and its last line, and check that its node had CPU to spare."},
	v1alpha1.CrashPortInUse: {"found its port in use", "Stop the process that holds the port, which is often the previous apiserver."},
	v1alpha1.CrashLeaderElectionLost: {"died with a lost leader election",
		"A controller in the same process could not renew its Lease. Check etcd's latency at that time."},
	v1alpha1.CrashPanic:     {"panicked", "Read the stack at the end of its log."},
	v1alpha1.CrashOOMKilled: {"was killed for lack of memory", "Give it or its node more memory."},
	v1alpha1.CrashKilled:    {"was killed by a signal", "Look in the node's journal for who sent it."},
	v1alpha1.CrashExited:    {"exited without being asked to", readLastLines},
}

// crashCauses have titles that follow the reason's and a colon.
var crashCauses = map[v1alpha1.CrashCause]Trouble{
	v1alpha1.CrashByAPINotServed: {"it waited for an API that it does not serve",
		"A feature gate or an admission plugin needs that API. Serve its version with --runtime-config, or turn the feature off."},
	v1alpha1.CrashByUndecryptable: {"it could not decrypt stored objects",
		"Put the key or KMS provider that wrote them back into the file of --encryption-provider-config, on every control-plane node."},
	v1alpha1.CrashByWebhook: {"a webhook stopped its own writes",
		`Exempt the apiserver's own requests (user system:apiserver) from that webhook. "kubectl bootreport coldstart" checks the rest.`},
	v1alpha1.CrashByCertificate: {"a certificate was not accepted",
		"Check the node's clock and the certificates' dates, and that --etcd-cafile, --etcd-certfile and --etcd-keyfile are from etcd's CA."},
	v1alpha1.CrashByDNS:               {"its name did not resolve", "Correct the name in --etcd-servers, or the node's DNS."},
	v1alpha1.CrashByConnectionRefused: {"nothing listened at its address", "Start etcd, or read its log for why it stops. If it runs, correct --etcd-servers."},
	v1alpha1.CrashByEtcd:              {"etcd failed or was slow", "Read etcd's log from that time. The apiserver starts once etcd answers in time."},
}

// CrashOf words an apiserver's crash. Its title follows the apiserver's name.
func CrashOf(server v1alpha1.APIServer) Trouble {
	trouble := cmp.Or(crashes[server.CrashReason], Trouble{"died of a fatal error", readLastLines})
	if server.FailedHook != "" {
		trouble.Title = "died in the post-start hook " + Plain(server.FailedHook, v1alpha1.MaxNameLength)
	}
	if cause, known := crashCauses[server.CrashCause]; known {
		trouble = Trouble{trouble.Title + ": " + cause.Title, cause.Remedy}
	}
	if server.CrashSubject != "" {
		trouble.Title += " (" + Plain(server.CrashSubject, v1alpha1.MaxNameLength) + ")"
	}
	return trouble
}
