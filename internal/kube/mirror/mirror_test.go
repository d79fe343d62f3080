package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/internal/kube/mirror"
	"github.com/bootreport/bootreport/test/rig"
)

// scene is a mirror of the ConfigMaps in one namespace, and the network between it and the apiserver.
type scene struct {
	*testing.T
	namespace string
	mirror    *mirror.Mirror[string]
	changes   atomic.Int64

	mu sync.Mutex
	// cluster gets the requests. fault, if set, answers watches in its place.
	cluster *rig.Cluster
	fault   func(*http.Request) (*http.Response, error)
	watches []io.Closer
}

var namespaces atomic.Int64

func newScene(t *testing.T, cluster *rig.Cluster) *scene {
	s := &scene{T: t, namespace: fmt.Sprint("scene-", namespaces.Add(1))}
	s.moveTo(cluster)
	return s
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	config, fault := s.cluster.Config, s.fault
	s.mu.Unlock()
	isWatch := r.URL.Query().Has("watch")
	if isWatch && fault != nil {
		return fault(r)
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host, r.Host = "https", strings.TrimPrefix(config.Host, "https://"), ""
	response, err := transport.RoundTrip(r)
	if err == nil && isWatch {
		// Closing the writer ends the watch without an error, as a server that goes away does.
		reader, writer := io.Pipe()
		go func(body io.ReadCloser) {
			_, _ = io.Copy(writer, body)
			_, _ = body.Close(), writer.Close()
		}(response.Body)
		response.Body = reader
		s.mu.Lock()
		s.watches = append(s.watches, writer)
		s.mu.Unlock()
	}
	return response, err
}

// reroute ends the open watches, and sets where later requests go.
func (s *scene) reroute(cluster *rig.Cluster, fault func(*http.Request) (*http.Response, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cluster, s.fault = cluster, fault
	for _, w := range s.watches {
		_ = w.Close()
	}
	s.watches = nil
}

func (s *scene) moveTo(cluster *rig.Cluster) {
	s.must(cluster.EnsureNamespace(s.Context(), s.namespace))
	s.reroute(cluster, nil)
}

func (s *scene) start() {
	config := &rest.Config{Host: s.cluster.Config.Host, Transport: s, QPS: -1}
	keep := func(c *corev1.ConfigMap) string { return c.Name + "=" + c.Data["kept"] }
	s.mirror = mirror.New(typedcorev1.NewForConfigOrDie(config).ConfigMaps(s.namespace), keep, mirror.Options{
		Resource: "configmaps", PageSize: 2, Changed: func() { s.changes.Add(1) },
		Metadata: metadata.NewForConfigOrDie(config).Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(s.namespace),
	})
	var running sync.WaitGroup
	running.Go(func() { s.mirror.Run(s.Context()) })
	s.Cleanup(running.Wait)
}

func (s *scene) object(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}
}

func (s *scene) set(cluster *rig.Cluster, name, key, value string) *corev1.ConfigMap {
	s.Helper()
	object := s.object(name)
	object.Data = map[string]string{key: value}
	err := cluster.Client.Update(s.Context(), object)
	if apierrors.IsNotFound(err) {
		s.must(cluster.EnsureNamespace(s.Context(), s.namespace))
		err = cluster.Client.Create(s.Context(), object)
	}
	s.must(err)
	return object
}

func (s *scene) differs(want ...string) error {
	var got []string
	s.mirror.Each(func(kept string) { got = append(got, kept) })
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		return errors.New(diff)
	}
	return nil
}

func (s *scene) holdsAfterSync(want ...string) {
	s.Helper()
	s.must(s.mirror.Sync(s.Context()))
	s.must(s.differs(want...))
}

func silence(r *http.Request) (*http.Response, error) {
	reader, writer := io.Pipe()
	context.AfterFunc(r.Context(), func() { _ = writer.Close() })
	return respond(http.StatusOK, reader), nil
}

func respond(code int, body io.Reader) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}
}

func TestMirror(t *testing.T) {
	t.Parallel()
	cluster := rig.ForTest(t, rig.Options{NoAPIServerPod: true, NoEtcdPod: true, NoInstall: true})
	t.Run("it lists in pages, and follows changes", func(t *testing.T) {
		s := newScene(t, cluster)
		for _, name := range []string{"a", "b", "c"} {
			s.set(cluster, name, "kept", "1")
		}
		s.start()
		s.holdsAfterSync("a=1", "b=1", "c=1")
		s.must(cluster.Client.Delete(t.Context(), s.object("a")))
		s.set(cluster, "b", "kept", "2")
		s.set(cluster, "d", "kept", "1")
		s.holdsAfterSync("b=2", "c=1", "d=1")
	})
	t.Run("only what is kept counts as a change", func(t *testing.T) {
		s := newScene(t, cluster)
		s.set(cluster, "a", "other", "1")
		s.start()
		s.holdsAfterSync("a=")
		version := s.mirror.Version()
		s.set(cluster, "a", "other", "2")
		s.set(cluster, "a", "kept", "1")
		s.holdsAfterSync("a=1")
		if got := s.mirror.Version(); got != version+1 {
			t.Errorf("the version went from %d to %d, want one change", version, got)
		}
		s.must(rig.Eventually(t.Context(), func(context.Context) error {
			if got := s.changes.Load(); got != int64(version)+1 {
				return fmt.Errorf("Changed was called %d times, want %d", got, version+1)
			}
			return nil
		}))
	})
	t.Run("Sync keeps up with a stream of changes", func(t *testing.T) {
		s := newScene(t, cluster)
		s.start()
		for i := range 30 {
			s.set(cluster, "a", "kept", fmt.Sprint(i))
			s.holdsAfterSync(fmt.Sprint("a=", i))
		}
	})
	t.Run("Sync replaces a watch that has died in silence", func(t *testing.T) {
		s := newScene(t, cluster)
		s.set(cluster, "a", "kept", "1")
		s.reroute(cluster, silence)
		s.start()
		s.holdsAfterSync("a=1")
		s.must(cluster.Client.Delete(t.Context(), s.object("a")))
		s.holdsAfterSync()
	})

	for name, tc := range map[string]struct {
		fault func(*http.Request) (*http.Response, error)
		want  string
	}{
		"forbidden": {func(*http.Request) (*http.Response, error) {
			return respond(http.StatusForbidden, http.NoBody), nil
		}, "cannot list and watch configmaps"},
		"a bad gateway": {func(*http.Request) (*http.Response, error) {
			return respond(http.StatusBadGateway, http.NoBody), nil
		}, "cannot list and watch configmaps"},
		"an empty answer":     {func(*http.Request) (*http.Response, error) { return respond(http.StatusOK, http.NoBody), nil }, "ended at once"},
		"a broken connection": {func(*http.Request) (*http.Response, error) { return nil, io.EOF }, "allows streaming"},
		"no answer": {func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}, "got no answer"},
	} {
		t.Run("lists work, and watches get "+name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, cluster)
			s.reroute(cluster, tc.fault)
			s.start()
			err := s.mirror.Sync(t.Context())
			if health := s.mirror.Health(); health.Working || !errors.Is(err, health.Err) || !strings.Contains(fmt.Sprint(err), tc.want) {
				t.Fatalf("Sync gave %v with the health %+v, want an error with %q from both", err, health, tc.want)
			}
			s.set(cluster, "a", "kept", "1")
			s.reroute(cluster, nil)
			s.must(rig.Eventually(t.Context(), s.mirror.Sync))
			s.must(s.differs("a=1"))
		})
	}
}

// A second cluster stands for the first after a restore: it has other objects, and reuses the resourceVersions.
func TestRestoredEtcd(t *testing.T) {
	t.Parallel()
	options := rig.Options{NoAPIServerPod: true, NoEtcdPod: true, NoInstall: true}
	original, restored := rig.ForTest(t, options), rig.ForTest(t, options)
	overtake := func(s *scene, cluster *rig.Cluster, name string, other *corev1.ConfigMap, by int) *corev1.ConfigMap {
		target, err := strconv.Atoi(other.ResourceVersion)
		s.must(err)
		for i := 0; ; i++ {
			object := s.set(cluster, name, "other", fmt.Sprint(i))
			if at, _ := strconv.Atoi(object.ResourceVersion); at > target+by {
				return object
			}
		}
	}
	open := func(t *testing.T) (*scene, *corev1.ConfigMap) {
		s := newScene(t, original)
		lost := overtake(s, original, "lost", s.set(restored, "saved", "kept", ""), 50)
		s.start()
		s.holdsAfterSync("lost=")
		return s, lost
	}
	t.Run("while it is behind the mirror", func(t *testing.T) {
		s, _ := open(t)
		s.moveTo(restored)
		s.holdsAfterSync("saved=")
	})
	t.Run("with no call of Sync, if the apiserver was seen to be down", func(t *testing.T) {
		s, _ := open(t)
		s.reroute(original, func(*http.Request) (*http.Response, error) {
			s.reroute(restored, nil)
			return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
		})
		s.must(rig.Eventually(t.Context(), func(context.Context) error { return s.differs("saved=") }))
	})
	t.Run("once it has passed the mirror", func(t *testing.T) {
		s, lost := open(t)
		overtake(s, restored, "saved", lost, 20)
		s.moveTo(restored)
		s.must(rig.Eventually(t.Context(), func(context.Context) error {
			if s.differs("lost=") == nil {
				return errors.New("the watch has not gone on")
			}
			return nil
		}))
		s.holdsAfterSync("saved=")
	})
}
