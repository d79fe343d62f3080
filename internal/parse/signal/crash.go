package signal

import (
	"regexp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

// Last words may quote flags and files, and so credentials. Only their kind is kept, and one name of a strict shape.

// maxLastWords is how much of an error is searched. A list of invalid flags can be long.
const maxLastWords = 2 << 10

var (
	fileName = regexp.MustCompile(`(?:^|[ "\[:])((?:/[\w.-]{1,64}){1,12}\.(?:crt|key|pub|pem|ya?ml|json|conf|cfg|csv|kubeconfig|log))(?:$|[ ":\]])`)
	// flagValue is how pflag quotes a value that it refuses. That may hold anything, also the next flags of a line that lost its end.
	flagValue = regexp.MustCompile(`invalid argument "(?:\\.|[^"\\])*(?:" for "|$)`)
	// flagName finds a feature gate, an admission plugin or a flag. It is never the flag's value.
	flagName = regexp.MustCompile(`feature gate:? ([A-Z][A-Za-z0-9]{2,63})\b|admission-plugins plugin "([A-Z][A-Za-z]{2,63})"|` +
		`(?:^|flag: |for "|[ \[])(--[a-z][a-z0-9-]{0,63})(?:$|[ "=,\]])|` +
		`\b(authorization-mode|runtime-config|service-cluster-ip-range|service-account-issuer|service-account-signing-key-file)[ \[]`)
)

// crashReasons are tried in order: what was being loaded says more than how that failed.
var crashReasons = []struct {
	reason  v1alpha1.CrashReason
	subject *regexp.Regexp
	phrases []string
}{
	{v1alpha1.CrashPortInUse, nil, []string{"address already in use"}},
	{v1alpha1.CrashLeaderElectionLost, nil, []string{"leaderelection lost", "leader election lost"}},
	{v1alpha1.CrashDiskFull, nil, []string{"no space left on device"}},
	{v1alpha1.CrashTooManyOpenFiles, nil, []string{"too many open files"}},
	{v1alpha1.CrashInvalidFlag, flagName, []string{
		"unknown flag", "unknown shorthand flag", "flag needs an argument", "bad flag syntax", `invalid argument "`,
		"does not take any arguments", "feature gate", "admission-plugins plugin",
	}},
	{v1alpha1.CrashEncryptionConfig, fileName, []string{"encryption provider", "EncryptionConfig", "].providers", "KMS provider", "KMSv2"}},
	{v1alpha1.CrashAuditConfig, fileName, []string{"audit policy", "audit webhook", "audit backend", "ensureLogFile"}},
	{v1alpha1.CrashAdmissionConfig, fileName, []string{
		"failed to apply admission", "failed to initialize admission", "admission control configuration", "init admission plugin",
	}},
	{v1alpha1.CrashAuthConfig, fileName, []string{"authentication config", "authorization config", "AuthorizationConfiguration"}},
	{v1alpha1.CrashAddressUnusable, nil, []string{
		"cannot assign requested address", "no default routes found", "suitable network address", "unable to select an IP",
		"must match public address family",
	}},
	{v1alpha1.CrashFileUnreadable, fileName, []string{
		": no such file or directory", ": permission denied", ": is a directory", ": read-only file system",
	}},
	{v1alpha1.CrashInvalidCertificate, fileName, []string{"tls: ", "x509: ", "valid RSA or ECDSA", "CA bundle", "server certificate"}},
	{v1alpha1.CrashInvalidFlag, flagName, []string{
		"is not a valid mode", "is not a valid cidr", "runtime-config ", "service-cluster-ip-range", "service-account-issuer ",
		"is a required flag", "are required flags", "must be specified", "Cipher suite ",
	}},
}

// knownHooks are the post-start hooks of Kubernetes that can fail.
var knownHooks = []string{
	"rbac/bootstrap-roles", "scheduling/bootstrap-system-priority-classes", "start-service-ip-repair-controllers",
	"bootstrap-controller", "ca-registration", "crd-informer-synced", "priority-and-fairness-config-producer",
	"start-kubernetes-service-cidr-controller", "start-system-namespaces-controller", "start-cluster-authentication-info-controller",
	"apiservice-registration-controller", "start-encryption-provider-config-automatic-reload",
}

// crashIn reads last words.
func crashIn(words []byte) evidence.Crash {
	words = words[:min(len(words), maxLastWords)]
	if _, rest, isHook := cut(words, `PostStartHook "`); isHook {
		name, failure, _ := cutByte(rest, '"')
		crash := obstacleIn(failure).explains(v1alpha1.CrashPostStartHookFailed)
		if slices.Contains(knownHooks, string(name)) {
			crash.Hook = string(name)
		}
		return crash
	}
	// The apiserver gives up on etcd after 20 s of trying. 1.37 puts more words between these two.
	if containsAny(words, "error creating storage factory: ", "Unable to create storage backend") && contains(words, deadlineExceeded) {
		return evidence.Crash{Reason: v1alpha1.CrashEtcdUnreachable}
	}
	words = flagValue.ReplaceAll(words, []byte(`invalid argument "" for "`))
	for _, known := range crashReasons {
		if containsAny(words, known.phrases...) {
			return evidence.Crash{Reason: known.reason, Subject: firstGroup(known.subject, words)}
		}
	}
	// A flag's own check begins with its name.
	if hasPrefix(words, "--") || hasPrefix(words, "[--") {
		return evidence.Crash{Reason: v1alpha1.CrashInvalidFlag, Subject: firstGroup(flagName, words)}
	}
	return evidence.Crash{Reason: v1alpha1.CrashFatalError}
}

const deadlineExceeded = "context deadline exceeded"

func firstGroup(pattern *regexp.Regexp, text []byte) string {
	if pattern == nil {
		return ""
	}
	for i, group := range pattern.FindSubmatch(text) {
		if i > 0 && len(group) > 0 && len(group) <= v1alpha1.MaxNameLength {
			return string(group)
		}
	}
	return ""
}

// obstacle is an error that may explain why a start fails. The last words of a hook mostly say only that it timed out.
type obstacle struct {
	Cause   v1alpha1.CrashCause `json:"cause,omitempty"`
	Subject string              `json:"subject,omitempty"`
}

func (o obstacle) explains(reason v1alpha1.CrashReason) evidence.Crash {
	return evidence.Crash{Reason: reason, Cause: o.Cause, Subject: o.Subject}
}

// minHookDelay is the shortest wait on etcd that can explain the failure of a hook. Hooks try for half a minute or more.
const minHookDelay = 3 * time.Second

// obstacleRanks has the causes that say most at the end.
var obstacleRanks = []v1alpha1.CrashCause{
	v1alpha1.CrashByEtcd, v1alpha1.CrashByConnectionRefused, v1alpha1.CrashByDNS, v1alpha1.CrashByCertificate,
	v1alpha1.CrashByWebhook, v1alpha1.CrashByUndecryptable, v1alpha1.CrashByAPINotServed,
}

// noteObstacle keeps the obstacle that says most.
func (p *Parser) noteObstacle(o obstacle) {
	if known := &p.state.Process.Obstacle; o.Cause != known.Cause &&
		slices.Index(obstacleRanks, o.Cause) > slices.Index(obstacleRanks, known.Cause) {
		*known = o
	}
}

const (
	notServed     = "the server could not find the requested resource"
	undecryptable = "unable to transform key"
)

var (
	unservedKind = regexp.MustCompile(`[Ff]ailed to list \*(v\d\w{0,12}\.[A-Z]\w{1,63}): ` + notServed)
	webhookName  = regexp.MustCompile(`(?:failed calling|admission) webhook "([\w.-]+)"`)
)

// obstacleIn reads the error of a hook, or of an informer for which hooks wait.
func obstacleIn(failure []byte) obstacle {
	failure = failure[:min(len(failure), maxLastWords)]
	// The pattern is slow, and a verbose log has many lines from hooks.
	if contains(failure, `webhook "`) {
		if webhook := firstGroup(webhookName, failure); webhook != "" {
			return obstacle{v1alpha1.CrashByWebhook, webhook}
		}
	}
	switch {
	case contains(failure, notServed):
		// Where the garbage collector shares the log, it says this of each CRD that is deleted.
		if kind := firstGroup(unservedKind, failure); !contains(failure, "PartialObjectMetadata") {
			return obstacle{v1alpha1.CrashByAPINotServed, kind}
		}
	case contains(failure, undecryptable):
		return obstacle{Cause: v1alpha1.CrashByUndecryptable}
	case contains(failure, "x509: "):
		return obstacle{Cause: v1alpha1.CrashByCertificate}
	case contains(failure, "etcdserver: "):
		return obstacle{Cause: v1alpha1.CrashByEtcd}
	}
	return obstacle{}
}

// hookError reads a line of a hook that is still trying, or of an informer.
func (p *Parser) hookError(e *logfmt.Entry) {
	p.noteObstacle(obstacleIn(slices.Concat(e.Message(), e.Value("err"))))
}

// dialObstacle reads why a starting apiserver could not connect to etcd.
func dialObstacle(failure []byte, member string) obstacle {
	switch {
	case containsAny(failure, "x509: ", "tls: "):
		return obstacle{v1alpha1.CrashByCertificate, member}
	case contains(failure, "lookup "):
		return obstacle{v1alpha1.CrashByDNS, member}
	case contains(failure, "connection refused"):
		return obstacle{v1alpha1.CrashByConnectionRefused, member}
	}
	return obstacle{Cause: v1alpha1.CrashByEtcd}
}
