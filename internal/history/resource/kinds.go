package resource

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Kind is one row of the table: what is known of a kind beyond the general rules.
type Kind struct {
	Group, Kind, Plural string
	Role                Role
	// Controller is the usual name of the workload that serves it.
	Controller string
	// Fetcher is that of the workload which fetches its source.
	Fetcher string
	// Owns are the kinds that its controller makes on the way, and that know more of its trouble.
	Owns []string
	// OnlyLatest is true if its owner makes a new one for each try, and keeps the old ones.
	OnlyLatest bool
	// NeedsAddress is true if it is unready only for lack of an address, for which not every installer waits.
	NeedsAddress bool

	// version is set for a built-in kind. A CustomResourceDefinition gives that of the others.
	version       string
	clusterScoped bool
	needs         []reference
	provides      []reference
	// read corrects what the general rules have made of an object.
	read func(*Resource, fields)
}

// Role says when a kind is listed, and whether one of its objects counts if nothing waits for it.
type Role int

// The values of Role.
const (
	// Dependency is listed once an unready object leads to it, and counts only if it is awaited.
	Dependency Role = iota
	// Release is always listed, and counts by itself.
	Release
	// Source is always listed. It also counts if it keeps failing while a release lives on its last artifact.
	Source
	// Report is always listed, and counts only if it is awaited.
	Report
	// Plain has no state that an installer waits for: it exists or it does not.
	Plain
)

// reference is a field that names an object: by a string, or by a name with perhaps a kind and a namespace.
type reference struct {
	path string
	// kind applies if the field gives none.
	kind string
	// orOwnName is true if an empty field stands for the name of the object that has it.
	orOwnName bool
}

const (
	fluxSources      = "source.toolkit.fluxcd.io"
	sourceController = "source-controller"
	certManager      = "cert-manager.io"
	acme             = "acme.cert-manager.io"
	secretStores     = "external-secrets.io"
	gatewayAPI       = "gateway.networking.k8s.io"
)

var (
	sourceRef = reference{path: "spec.sourceRef"}
	issuerRef = reference{path: "spec.issuerRef", kind: "Issuer"}
)

// Kinds is the table. The watches, the readers of files and the operator's rights all follow from it.
var Kinds []Kind

func table() []Kind {
	return []Kind{
		{Group: "kustomize.toolkit.fluxcd.io", Kind: KindKustomization, Plural: "kustomizations", Role: Release, Controller: "kustomize-controller", Fetcher: sourceController,
			needs: []reference{sourceRef}, read: readKustomization},
		{Group: "helm.toolkit.fluxcd.io", Kind: KindHelmRelease, Plural: "helmreleases", Role: Release, Controller: "helm-controller", Fetcher: sourceController,
			needs: []reference{{path: "spec.chartRef"}, {path: "spec.chart.spec.sourceRef"}}, read: readHelmRelease},
		{Group: fluxSources, Kind: "GitRepository", Plural: "gitrepositories", Role: Source, Controller: sourceController, read: readFluxSource},
		{Group: fluxSources, Kind: "OCIRepository", Plural: "ocirepositories", Role: Source, Controller: sourceController, read: readFluxSource},
		{Group: fluxSources, Kind: "HelmRepository", Plural: "helmrepositories", Role: Source, Controller: sourceController, read: readFluxSource},
		{Group: fluxSources, Kind: "Bucket", Plural: "buckets", Role: Source, Controller: sourceController, read: readFluxSource},
		{Group: fluxSources, Kind: kindHelmChart, Plural: "helmcharts", Role: Source, Controller: sourceController,
			needs: []reference{sourceRef}, read: readFluxSource},
		{Group: "argoproj.io", Kind: KindApplication, Plural: "applications", Role: Release, Controller: "argocd-application-controller",
			Fetcher: "argocd-repo-server", read: readApplication},
		{Group: v1alpha1.GroupVersion.Group, Kind: v1alpha1.Kind, Plural: v1alpha1.Resource, Role: Report, Controller: "bootreport",
			clusterScoped: true, read: readReport},

		{Group: certManager, Kind: "Certificate", Plural: "certificates", Controller: "cert-manager", Owns: []string{"CertificateRequest"},
			needs: []reference{issuerRef}, provides: []reference{{path: "spec.secretName", kind: KindSecret}}},
		{Group: certManager, Kind: "CertificateRequest", Plural: "certificaterequests", Controller: "cert-manager", OnlyLatest: true,
			Owns: []string{"Order"}, needs: []reference{issuerRef}},
		{Group: certManager, Kind: "Issuer", Plural: "issuers", Controller: "cert-manager"},
		{Group: certManager, Kind: "ClusterIssuer", Plural: "clusterissuers", Controller: "cert-manager", clusterScoped: true},
		{Group: acme, Kind: "Order", Plural: "orders", Controller: "cert-manager", OnlyLatest: true, Owns: []string{"Challenge"}},
		{Group: acme, Kind: "Challenge", Plural: "challenges", Controller: "cert-manager", OnlyLatest: true},
		{Group: secretStores, Kind: "ExternalSecret", Plural: "externalsecrets", Controller: "external-secrets",
			needs:    []reference{{path: "spec.secretStoreRef", kind: "SecretStore"}},
			provides: []reference{{path: "spec.target.name", kind: KindSecret, orOwnName: true}}},
		{Group: secretStores, Kind: "SecretStore", Plural: "secretstores", Controller: "external-secrets"},
		{Group: secretStores, Kind: "ClusterSecretStore", Plural: "clustersecretstores", Controller: "external-secrets", clusterScoped: true},
		{Group: "bitnami.com", Kind: "SealedSecret", Plural: "sealedsecrets", Controller: "sealed-secrets",
			provides: []reference{{path: "metadata.name", kind: KindSecret}}},
		{Group: gatewayAPI, Kind: "Gateway", Plural: "gateways", needs: []reference{{path: "spec.gatewayClassName", kind: "GatewayClass"}}},
		{Group: gatewayAPI, Kind: "GatewayClass", Plural: "gatewayclasses", clusterScoped: true},

		{Kind: KindClaim, Plural: "persistentvolumeclaims", version: "v1",
			needs: []reference{{path: "spec.storageClassName", kind: "StorageClass"}}, read: readClaim},
		{Group: "storage.k8s.io", Kind: "StorageClass", Plural: "storageclasses", Role: Plain, version: "v1", clusterScoped: true},
		{Group: "networking.k8s.io", Kind: "Ingress", Plural: "ingresses", version: "v1", NeedsAddress: true, read: readIngress},
		{Kind: KindNode, Plural: "nodes", version: "v1", clusterScoped: true, read: readNode},
		{Kind: KindNamespace, Plural: "namespaces", Role: Plain, version: "v1", clusterScoped: true},
	}
}

// otherKinds are read by other code, or never. They are here so that messages and keys can name them.
var otherKinds = []Kind{
	{Kind: KindService, Plural: "services", NeedsAddress: true},
	{Group: "apiextensions.k8s.io", Kind: KindCRD, Plural: "customresourcedefinitions", Role: Plain, clusterScoped: true},
	{Kind: KindSecret, Plural: "secrets", Role: Plain},
	{Kind: "ConfigMap", Plural: "configmaps", Role: Plain},
	{Kind: "ServiceAccount", Plural: "serviceaccounts", Role: Plain},
	{Group: "apps", Kind: KindDeployment, Plural: "deployments"},
	{Group: "apps", Kind: KindStatefulSet, Plural: "statefulsets"},
	{Group: "apps", Kind: KindDaemonSet, Plural: "daemonsets"},
	{Group: "batch", Kind: KindJob, Plural: "jobs"},
	{Kind: KindPod, Plural: "pods"},
}

// kindsByWord has each kind under its name and its plural, in lower case.
var kindsByName, kindsByWord = map[string]*Kind{}, map[string]*Kind{}

// The rows' own functions use these maps, so they cannot be initialised from the rows in their declaration.
func init() {
	Kinds = table()
	for _, rows := range [][]Kind{Kinds, otherKinds} {
		for i := range rows {
			row := &rows[i]
			kindsByName[row.Kind], kindsByWord[strings.ToLower(row.Kind)], kindsByWord[row.Plural] = row, row, row
		}
	}
}

// KindOf returns the row of the kind in a Key. For any other kind it returns an empty one.
func KindOf(name string) *Kind {
	if row := kindsByName[name]; row != nil {
		return row
	}
	return &unknownKind
}

var unknownKind Kind

// KindCalled returns the kind that a word stands for in a command or a message, such as "jobs", or "".
func KindCalled(word string) string {
	if row := kindsByWord[strings.ToLower(word)]; row != nil {
		return row.Kind
	}
	return ""
}

// IsKnown reports whether it is a row.
func (k *Kind) IsKnown() bool { return k.Kind != "" }

// IsAlwaysListed is false for a kind that is listed only once an unready object leads to it.
func (k *Kind) IsAlwaysListed() bool {
	return k.Role == Release || k.Role == Source || k.Role == Report
}

// BuiltIn says how to list a kind of the table that every cluster serves.
func (k *Kind) BuiltIn() (_ Type, isBuiltIn bool) {
	return Type{k.Kind, schema.GroupVersionResource{Group: k.Group, Version: k.version, Resource: k.Plural}}, k.version != ""
}

// Provides reports whether its controller makes objects of another kind.
func (k *Kind) Provides(kind string) bool {
	for _, made := range k.provides {
		if made.kind == kind {
			return true
		}
	}
	return false
}

// Reads reports whether Read takes a kind: a row of the table, or any custom one.
func Reads(kind schema.GroupKind) bool {
	row := KindOf(KindName(kind))
	return row.version != "" || !evidence.BuiltIn(kind.Group)
}

// canBeAwaited reports whether an object of a kind can be anything but ready.
func canBeAwaited(kind schema.GroupKind) bool {
	row := KindOf(KindName(kind))
	return row.Role != Plain && (row.IsKnown() || !evidence.BuiltIn(kind.Group))
}
