package evidence

// BuiltIn reports whether kube-apiserver serves the API group itself. The suffix does not tell: add-ons register
// groups under k8s.io too, such as gateway.networking.k8s.io and metrics.k8s.io.
func BuiltIn(group string) bool {
	switch group {
	case "", "apps", "autoscaling", "batch", "extensions", "policy",
		"admission.k8s.io",
		"admissionregistration.k8s.io",
		"apidiscovery.k8s.io",
		"apiextensions.k8s.io",
		"apiregistration.k8s.io",
		"auditregistration.k8s.io",
		"authentication.k8s.io",
		"authorization.k8s.io",
		"certificates.k8s.io",
		"coordination.k8s.io",
		"discovery.k8s.io",
		"events.k8s.io",
		"flowcontrol.apiserver.k8s.io",
		"imagepolicy.k8s.io",
		"internal.apiserver.k8s.io",
		"lifecycle.k8s.io",
		"networking.k8s.io",
		"node.k8s.io",
		"rbac.authorization.k8s.io",
		"resource.k8s.io",
		"scheduling.k8s.io",
		"settings.k8s.io",
		"storage.k8s.io",
		"storagemigration.k8s.io":
		return true
	}
	return false
}
