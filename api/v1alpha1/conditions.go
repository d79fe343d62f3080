package v1alpha1

// The condition types.
const (
	ConditionReady               = "Ready"
	ConditionLogsAvailable       = "LogsAvailable"
	ConditionComponentsInstalled = "ComponentsInstalled"
	ConditionWebhooksReady       = "WebhooksReady"
	ConditionEtcdHealthy         = "EtcdHealthy"
	ConditionStalled             = "Stalled"
)

// The reasons of Ready. While it is not True, it carries the reason of the first condition that blocks it.
const (
	ReasonPending         = "Pending"
	ReasonExpectationsMet = "ExpectationsMet"
	ReasonNothingExpected = "NothingExpected"
	ReasonLatched         = "Latched"
)

// The reasons of LogsAvailable. Forbidden is also a reason of the other conditions, for objects that cannot be read.
const (
	ReasonFollowing       = "Following"
	ReasonSavedLogs       = "SavedLogs"
	ReasonCatchingUp      = "CatchingUp"
	ReasonNoAPIServerPods = "NoAPIServerPods"
	ReasonForbidden       = "Forbidden"
	ReasonLogUnreadable   = "LogUnreadable"
)

// The reasons of ComponentsInstalled, besides NothingExpected. ObjectsUnreadable is also a reason of WebhooksReady.
const (
	ReasonInstalled         = "Installed"
	ReasonComponentsMissing = "ComponentsMissing"
	ReasonSettling          = "Settling"
	ReasonObjectsUnreadable = "ObjectsUnreadable"
)

// The reasons of WebhooksReady. NotInEvidence is also a reason of ComponentsInstalled.
const (
	ReasonWebhooksReady     = "WebhooksReady"
	ReasonNoOpenGaps        = "NoOpenGaps"
	ReasonWebhookMissing    = "WebhookMissing"
	ReasonWebhookFailing    = "WebhookFailing"
	ReasonWebhookNotReady   = "WebhookNotReady"
	ReasonWebhookUnverified = "WebhookUnverified"
	ReasonProbing           = "Probing"
	ReasonNotInEvidence     = "NotInEvidence"
)

// The reasons of EtcdHealthy.
const (
	ReasonWithinLimits     = "WithinLimits"
	ReasonEtcdSlow         = "EtcdSlow"
	ReasonEtcdOutage       = "EtcdOutage"
	ReasonLatencyInvisible = "LatencyInvisible"
)

// ReasonTimeout is a reason of Stalled. Its others are Forbidden and NoAPIServerPods.
const ReasonTimeout = "Timeout"
