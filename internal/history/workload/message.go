package workload

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// This file has the wording of the kubelet, the scheduler and the controllers.

var (
	missingObject    = regexp.MustCompile(`(?i)\b(secret|configmap|serviceaccount)s? "([a-z0-9.:-]+)" not found`)
	missingClaim     = regexp.MustCompile(`persistentvolumeclaim "([a-z0-9.-]+)" not found`)
	missingKey       = regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) (\S+)`)
	missingVolumeKey = regexp.MustCompile(`references non-existent (secret|config) key:? ([\w.-]+)`)
	volumeName       = regexp.MustCompile(`for volume "([^"]+)"`)
	firstQuoted      = regexp.MustCompile(`"((?:\\.|[^"])*)"`)
	ambiguousName    = regexp.MustCompile(`image name (\S+) returns ambiguous list`)
	createTimeout    = regexp.MustCompile(`request did not complete within|context deadline exceeded`)
	// address is an image or a URL, whose words say nothing of an error.
	address       = regexp.MustCompile(`\S*/\S*`)
	webhookDenial = regexp.MustCompile(`admission webhook "([^"]+)" denied`)
	refusal       = regexp.MustCompile(resource.RefusalPattern)
	pulledIn      = regexp.MustCompile(`pulled image "([^"]+)"(?: in ([0-9][0-9a-zµ.]*s))?(?: \(([0-9][0-9a-zµ.]*s) including waiting\))?(?:\. Image size: (\d+) bytes)?`)
	// nodeCount is taken out of the scheduler's message, which would otherwise change with every node that joins.
	nodeCount = regexp.MustCompile(`^\d+/\d+ nodes are available: |\b\d+ (node\(s\) )?`)
)

// rule recognises a subcause in a message. Its words stand for the message, which may hold a credential or a signed URL.
type rule struct {
	subcause v1alpha1.Subcause
	pattern  *regexp.Regexp
	words    string
}

func newRule(subcause v1alpha1.Subcause, pattern, words string) rule {
	return rule{subcause, regexp.MustCompile(pattern), words}
}

// firstMatch returns the zero rule if there is none.
func firstMatch(rules []rule, message string) rule {
	for _, r := range rules {
		if r.pattern.MatchString(message) {
			return r
		}
	}
	return rule{}
}

func missingObjectIn(message, namespace string) (Wait, bool) {
	wait := Wait{Cause: v1alpha1.WaitMissingObject, Fails: true}
	if found := missingObject.FindStringSubmatch(message); found != nil {
		wait.On = resource.KeyOf(resource.KindCalled(found[1]), namespace, found[2])
		wait.Detail = fmt.Sprintf("%s %s not found", wait.On.Kind, strings.TrimPrefix(namespace+"/"+name(found[2]), "/"))
	} else if found := missingKey.FindStringSubmatch(message); found != nil {
		wait.Subcause, wait.Detail = v1alpha1.SubMissingKey, fmt.Sprintf("%s %s has no key %s", found[2], name(found[3]), name(found[1]))
	}
	return wait, wait.Detail != ""
}

// schedulingRules have first what keeps a pod from a node that it could otherwise use. The scheduler gives one reason for each
// node, and a control plane's taint or a selector is among them in most clusters. From 1.34 it does not name the taint.
var schedulingRules = []rule{
	newRule(v1alpha1.SubNoNodes, `no nodes available`, ""),
	newRule(v1alpha1.SubNodeLost, `node\.kubernetes\.io/unreachable`, ""),
	newRule(v1alpha1.SubNodeNotReady, `node\.kubernetes\.io/not-ready|were not ready`, ""),
	newRule(v1alpha1.SubNoCNI, `node\.kubernetes\.io/network-unavailable|node\.cilium\.io/agent-not-ready`, ""),
	newRule(v1alpha1.SubNodeDiskFull, `node\.kubernetes\.io/disk-pressure`, ""),
	newRule(v1alpha1.SubNodePressure, `node\.kubernetes\.io/(memory|pid)-pressure`, ""),
	newRule(v1alpha1.SubNoRoom, `Insufficient|Too many pods`, ""),
	newRule(v1alpha1.SubPodConflict, `anti-affinity|free ports|topology spread constraints(,|$)`, ""),
	newRule(v1alpha1.SubCordoned, `were unschedulable`, ""),
	newRule(v1alpha1.SubNodeSelector, `node affinity/selector|Pod's node affinity|node selector`, ""),
	newRule(v1alpha1.SubUnnamedTaint, unnamedTaint, ""),
	newRule(v1alpha1.SubTaint, `taint`, ""),
}

const unnamedTaint = `untolerated taint\(s\)|had taints that`

func schedulingWait(message, namespace string) Wait {
	if message == "" {
		return noNodeYet
	}
	reasons, _, _ := strings.Cut(message, ". ") // What follows is about preemption.
	reasons = strings.TrimSuffix(nodeCount.ReplaceAllString(reasons, ""), ".")
	if strings.Contains(strings.ToLower(reasons), "persistentvolumeclaim") || strings.Contains(reasons, "VolumeBinding") {
		wait := Wait{Cause: v1alpha1.WaitVolume, Detail: name(reasons), Fails: true}
		if found := missingClaim.FindStringSubmatch(wait.Detail); found != nil {
			wait.On = resource.KeyOf(resource.KindClaim, namespace, found[1])
		}
		return wait
	}
	subcause := firstMatch(schedulingRules, reasons).subcause
	return Wait{Cause: v1alpha1.WaitUnschedulable, Subcause: subcause, Detail: "no node fits: " + name(reasons), Fails: true}
}

func mountFailure(message, namespace string) Wait {
	if wait, found := missingObjectIn(message, namespace); found {
		return wait
	}
	volume := "a volume"
	if found := volumeName.FindStringSubmatch(message); found != nil {
		volume = "volume " + name(found[1])
	}
	if found := missingVolumeKey.FindStringSubmatch(message); found != nil {
		kind := map[string]string{"secret": resource.KindSecret, "config": "ConfigMap"}[found[1]]
		detail := fmt.Sprintf("the %s of %s has no key %s", kind, volume, name(found[2]))
		return Wait{Cause: v1alpha1.WaitMissingObject, Subcause: v1alpha1.SubMissingKey, Detail: detail, Fails: true}
	}
	if strings.Contains(message, "Multi-Attach error") {
		return Wait{Cause: v1alpha1.WaitVolume, Subcause: v1alpha1.SubVolumeInUse, Detail: volume + " is in use on another node", Fails: true}
	}
	return Wait{Cause: v1alpha1.WaitVolume, Detail: volume + " cannot be mounted", Fails: true}
}

var noCNI = Wait{Cause: v1alpha1.WaitNetwork, Subcause: v1alpha1.SubNoCNI, Detail: "the node's CNI plugin is not ready", Fails: true}

func sandboxFailure(message string) Wait {
	switch {
	case strings.Contains(message, "sandbox image"):
		return pullFailure("the sandbox image", message)
	case strings.Contains(message, "network is not ready"), strings.Contains(message, "cni plugin not initialized"):
		return noCNI
	}
	return Wait{Cause: v1alpha1.WaitNetwork, Detail: "the pod's sandbox or network cannot be set up", Fails: true}
}

// pullRules have the words of containerd, CRI-O and Docker, and of the registries behind them.
var pullRules = []rule{
	newRule(v1alpha1.SubNeverPull, `ErrImageNeverPull|pull policy of Never`, "it is not on the node, and the pull policy is Never"),
	newRule(v1alpha1.SubInvalidImageName, `InvalidImageName|invalid reference format`, "its name is not valid"),
	newRule(v1alpha1.SubShortName, `short[ -]name`, "the runtime refuses a short name, which has no registry"),
	newRule(v1alpha1.SubKubeletPullLimit, `QPS exceeded`, "too many requests for the kubelet's own limit"),
	newRule(v1alpha1.SubRateLimited, `(?i)toomanyrequests|too many requests|rate limit|rate exceeded|(status|code):? 429\b`, "too many requests"),
	newRule(v1alpha1.SubNodeDiskFull, `no space left on device`, "the node's disk is full"),
	newRule(v1alpha1.SubWrongPlatform, `no match for platform|no matching manifest|no image found in (image index|manifest list)|`+
		`cannot be used on this platform`, "it is not built for the node's platform"),
	newRule(v1alpha1.SubSignatureRejected, `SignatureValidationFailed|Source image rejected`, "its signature is not accepted"),
	newRule(v1alpha1.SubRegistryTLS, `x509:|tls: |HTTP response to HTTPS`, "the registry's TLS is not trusted"),
	newRule(v1alpha1.SubRegistryDNS, `no such host|server misbehaving|name resolution|dial tcp: lookup `, "the registry's name does not resolve"),
	newRule(v1alpha1.SubPullDenied, `(?i)unauthorized|access denied|denied: |is denied|forbidden|authorization failed|basic auth|`+
		`authentication required`, "access denied"),
	newRule(v1alpha1.SubImageNotFound, `(?i)not found|code = NotFound|(manifest|name) unknown`, "not found"),
	newRule(v1alpha1.SubRegistryError, `(?i)internal server error|bad gateway|service unavailable|gateway time-?out`, "the registry fails"),
	newRule(v1alpha1.SubRegistryUnreachable, `(?i)connection (refused|reset|timed out)|timeout|unreachable|no route to host|deadline exceeded|`+
		`RegistryUnavailable`, "the registry does not answer"),
}

func pullFailure(image, message string) Wait {
	known := firstMatch(pullRules, address.ReplaceAllString(strings.ReplaceAll(message, `"`+image+`"`, ""), ""))
	wait := Wait{Cause: v1alpha1.WaitImageUnavailable, Subcause: known.subcause, Detail: image + " cannot be pulled", Fails: true}
	if known.words != "" {
		wait.Detail += ": " + known.words
	}
	return wait
}

// startRules say why a container never ran.
var startRules = []rule{
	newRule(v1alpha1.SubRunsAsRoot, `has runAsNonRoot|breaks non-root policy`, "cannot be created: it has runAsNonRoot, and may run as root"),
	newRule(v1alpha1.SubBadCommand, `exec: \\*"|executable file .*not found|no command specified`, "cannot be started: its command cannot be run"),
}

func creationFailure(container, message, namespace string) Wait {
	if wait, found := missingObjectIn(message, namespace); found {
		return wait
	}
	why := cmp.Or(firstMatch(startRules, message), rule{subcause: v1alpha1.SubNeverRan, words: "cannot be created"})
	return Wait{Cause: v1alpha1.WaitCrashLoop, Subcause: why.subcause, Detail: containerName(container) + " " + why.words, Fails: true}
}

// containerName allows for an Event that names none.
func containerName(container string) string {
	if container == "" {
		return "a container"
	}
	return "container " + container
}

// evictionRules read the kubelet's reason and message for a pod that it has ended or refused.
var evictionRules = []rule{
	newRule(v1alpha1.SubNodeLowMemory, `low on resource: \[?memory|MemoryPressure`, "was evicted: its node was low on memory"),
	newRule(v1alpha1.SubNodeDiskFull, `low on resource: \[?inodes`, "was evicted: its node's disk was low on inodes"),
	newRule(v1alpha1.SubNodeDiskFull, `low on resource: \[?(ephemeral-storage|nodefs|imagefs)|DiskPressure`,
		"was evicted: its node was low on disk space (ephemeral-storage)"),
	newRule(v1alpha1.SubNodePressure, `low on resource: \[?pids|PIDPressure`, "was evicted: its node was low on process IDs (pids)"),
	newRule(v1alpha1.SubStorageLimit, `Usage of EmptyDir volume`, "was evicted: an emptyDir outgrew its sizeLimit"),
	newRule(v1alpha1.SubStorageLimit, `ephemeral (local )?storage`, "was evicted: it outgrew its limit of ephemeral-storage"),
	newRule("", `^Evicted`, "was evicted"),
	newRule(v1alpha1.SubNodeRestarted, `^(Terminated|Shutdown|NodeShutdown)\b`, "was stopped because its node shut down"),
	newRule(v1alpha1.SubNoRoom, `^(OutOf|Preempting)`, "lost its place on its node, which had no room"),
	newRule("", `^(NodeAffinity|UnexpectedAdmissionError)\b`, "was refused by its node"),
}

// eviction returns false for a pod that failed in another way.
func eviction(reason, message string) (Wait, bool) {
	why := firstMatch(evictionRules, reason+" "+message)
	return Wait{Cause: v1alpha1.WaitEvicted, Subcause: why.subcause, Detail: "its pod " + why.words, Fails: true}, why.words != ""
}

var refusalRules = []rule{newRule(v1alpha1.SubQuota, `quota: `, ""), newRule(v1alpha1.SubPodSecurity, `PodSecurity`, "")}

// rejection reads why a controller could not create a pod. A denial's own text may quote the pod.
func rejection(message, namespace string) Wait {
	if webhook, service := resource.FailedWebhook(message); webhook != "" {
		return Wait{Cause: v1alpha1.WaitWebhook, Detail: "its pods are rejected because webhook " + webhook + " fails", On: service, Webhook: webhook, Fails: true}
	}
	if found := webhookDenial.FindStringSubmatch(message); found != nil {
		detail := "webhook " + name(found[1]) + " denies its pods"
		return Wait{Cause: v1alpha1.WaitWebhook, Subcause: v1alpha1.SubWebhookDenies, Detail: detail, Fails: true}
	}
	if wait, found := missingObjectIn(message, namespace); found {
		return wait
	}
	// If the request's own deadline passes first, the apiserver does not name the webhook that it was waiting for.
	if createTimeout.MatchString(message) {
		const detail = "requests to create its pods time out, probably on a webhook that hangs"
		return Wait{Cause: v1alpha1.WaitWebhook, Subcause: v1alpha1.SubCreateTimesOut, Detail: detail, Fails: true}
	}
	wait := Wait{Cause: v1alpha1.WaitRejected, Detail: "the apiserver does not accept its pods", Fails: true}
	if why := refusal.FindString(message); why != "" {
		wait.Subcause, wait.Detail = firstMatch(refusalRules, why).subcause, wait.Detail+": "+name(why)
	}
	return wait
}

// quoted returns the image that a message is about. With CRI-O's refusal of a short name, the kubelet quotes an empty one.
func quoted(message string) string {
	for _, pattern := range []*regexp.Regexp{ambiguousName, firstQuoted} {
		if found := pattern.FindStringSubmatch(message); found != nil && found[1] != "" {
			return imageName(found[1])
		}
	}
	return "an image"
}
