package audit

import (
	"cmp"
	"net/http"
	"strings"
)

// gkeRecord is an entry of Cloud Audit Logs.
type gkeRecord struct {
	InsertID, Timestamp string
	Labels              map[string]string
	ProtoPayload        struct {
		ServiceName, MethodName, ResourceName string
		AuthenticationInfo                    struct{ PrincipalEmail string }
		RequestMetadata                       struct{ CallerSuppliedUserAgent string }
		Status                                status
	}
	Resource gkeResource
}

type gkeResource struct{ Type string }

func (r *gkeRecord) fromGKE() bool {
	payload := &r.ProtoPayload
	return payload.MethodName != "" &&
		(payload.ServiceName == "k8s.io" || r.Resource.Type == "k8s_cluster" || strings.HasPrefix(payload.MethodName, "io.k8s."))
}

func (r *gkeRecord) gkeEvent() Event {
	payload, at := &r.ProtoPayload, instant(r.Timestamp)
	e := Event{
		ID: r.InsertID, Received: at, Ended: at, Imprecise: true, complete: true,
		verb:   payload.MethodName[strings.LastIndexByte(payload.MethodName, '.')+1:],
		object: gkeObject(payload.ResourceName),
		user:   payload.AuthenticationInfo.PrincipalEmail, userAgent: payload.RequestMetadata.CallerSuppliedUserAgent,
		status:      status{cmp.Or(httpCodes[payload.Status.Code], http.StatusBadRequest), payload.Status.Message},
		annotations: r.Labels,
	}
	_, e.dryRun = e.annotations["command.gke.io/dryRun"]
	if e.verb == "create" && e.succeeded() {
		e.status.Code = http.StatusCreated
	}
	return e
}

// httpCodes translates gRPC's codes for success and for the server's own errors.
var httpCodes = map[int]int{
	0: http.StatusOK, 2: http.StatusInternalServerError, 4: http.StatusGatewayTimeout,
	13: http.StatusInternalServerError, 14: http.StatusServiceUnavailable,
}

// gkeObject reads GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func gkeObject(resourceName string) (object objectRef) {
	parts := strings.Split(resourceName, "/")
	next := func() (part string) {
		if len(parts) > 0 {
			part, parts = parts[0], parts[1:]
		}
		return part
	}
	if group := next(); group != "core" {
		object.APIGroup = group
	}
	object.APIVersion = next()
	if len(parts) > 2 && parts[0] == "namespaces" {
		object.Namespace, parts = parts[1], parts[2:]
	}
	object.Resource, object.Name, object.Subresource = next(), next(), next()
	return object
}
