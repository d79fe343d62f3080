package evidence

import (
	"time"
)

// These facts come only from an audit log.

// Audited sums up an audit log that has events from From to At.
type Audited struct {
	At
	From time.Time
	// Version is the last that the apiserver gave in a request to itself, or empty.
	Version string
	// Writes is true if it shows the outcome of any write. Its policy may leave them all out.
	Writes bool
	// Latency is true if any event of that version says where its time went.
	Latency bool
	// Unmarked is true if a slow write does not say so, as where a provider strips the annotations.
	Unmarked bool
	// FirstBoot is true if it shows an apiserver filling an empty etcd.
	FirstBoot bool
}

// Installed is the creation of a Service, a webhook configuration, or a CRD or APIService of an API group.
type Installed struct {
	At
	Kind ItemKind
	Name string
	By   Installer
	// Hints and Backend are as in Item. They are empty unless the event has the object.
	Hints   Hints
	Backend string
	// Resource is the plural name of a CRD.
	Resource string
}

// Installer is who created an object. Both fields are printable, and either may be empty.
type Installer struct {
	User string `json:"user,omitempty"`
	Tool string `json:"tool,omitempty"`
}

// WebhookNamed ties a webhook to the configuration that registers it.
type WebhookNamed struct {
	At
	Webhook, Configuration string
}
