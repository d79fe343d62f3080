package observer

import (
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// Writes notes the operator's own writes, so that the failed calls which they cause can be told from others.
type Writes struct {
	mu     sync.Mutex
	recent []webhookhealth.Write
	// version grows when a write begins or ends.
	version uint64
}

const recentWrites = 256

// apiPath finds the group, resource and subresource in the path of a request.
var apiPath = regexp.MustCompile(`/(?:api|apis/([^/]+))/v[^/]+/(?:namespaces/[^/]+/)?([^/]+)(?:/[^/]+(/[^/]+)?)?$`)

func resourceOf(path string) schema.GroupResource {
	match := apiPath.FindStringSubmatch(path)
	if match == nil {
		return schema.GroupResource{}
	}
	return schema.GroupResource{Group: match[1], Resource: match[2] + match[3]}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Wrap makes a transport note its writes.
func (w *Writes) Wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method != http.MethodGet {
			defer w.end(w.begin(resourceOf(r.URL.Path)))
		}
		return next.RoundTrip(r)
	})
}

func (w *Writes) begin(resource schema.GroupResource) (id uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.version++
	write := webhookhealth.Write{ID: w.version, Resource: resource, Began: time.Now()}
	w.recent = append(w.recent[max(0, len(w.recent)+1-recentWrites):], write)
	return write.ID
}

func (w *Writes) end(id uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.IndexFunc(w.recent, func(write webhookhealth.Write) bool { return write.ID == id }); i >= 0 {
		w.recent[i].Ended = time.Now()
		w.version++
	}
}

// since returns the present version and, if that is another than the given one, the recent writes.
func (w *Writes) since(version uint64) ([]webhookhealth.Write, uint64) {
	if w == nil {
		return nil, version
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.version == version {
		return nil, version
	}
	return slices.Clone(w.recent), w.version
}
