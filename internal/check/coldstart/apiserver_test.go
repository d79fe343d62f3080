package coldstart

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/internal/kube/admissionmatch"
	"github.com/bootreport/bootreport/test/rig"
)

// contents complete the objects of which a need has only the metadata.
var contents = map[string]string{
	"Pod":                       `spec: {containers: [{name: main, image: example.org/main}]}`,
	"Binding":                   `target: {name: node}`,
	"EndpointSlice":             `addressType: IPv4`,
	"CertificateSigningRequest": `spec: {signerName: example.org/signer, usages: [client auth], request: ` + signingRequest() + `}`,
}

func signingRequest() string {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // The apiserver refuses the request if either fails.
	request, _ := cert.MakeCSR(key, &pkix.Name{CommonName: "node"}, nil, nil)
	return base64.StdEncoding.EncodeToString(request)
}

func completed(t *testing.T, object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	if object.Object["spec"] == nil {
		must(t, yaml.Unmarshal([]byte(contents[object.GetKind()]), &object.Object))
	}
	return object
}

// sender makes the requests of needs, as dry runs by the administrator.
type sender struct{ dynamic.Interface }

// prepare stores the object that a request changes.
func (s sender) prepare(t *testing.T, r *admissionmatch.Request) {
	if r.Operation == admissionmatch.Create && r.Subresource == "" {
		return
	}
	stored := &unstructured.Unstructured{}
	kind := map[string]string{"binding": "Pod", "token": "ServiceAccount"}[r.Subresource]
	stored.SetGroupVersionKind(r.Kind)
	if kind != "" {
		stored.SetGroupVersionKind(schema.GroupVersionKind{Version: "v1", Kind: kind})
	}
	stored.SetName(r.Name)
	stored.SetLabels(r.Object.GetLabels())
	_, err := s.Resource(r.Resource).Namespace(r.Namespace).Create(t.Context(), completed(t, stored), metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		must(t, err)
	}
}

func (s sender) send(ctx context.Context, t *testing.T, r *admissionmatch.Request) (err error) {
	objects, object, dryRun := s.Resource(r.Resource).Namespace(r.Namespace), completed(t, r.Object), []string{metav1.DryRunAll}
	if r.Operation == admissionmatch.Update {
		_, err = objects.Update(ctx, object, metav1.UpdateOptions{DryRun: dryRun}, strings.Fields(r.Subresource)...)
		return err
	}
	if r.Subresource == "" {
		object.SetName("fresh")
	}
	_, err = objects.Create(ctx, object, metav1.CreateOptions{DryRun: dryRun}, strings.Fields(r.Subresource)...)
	return err
}

// sendInTime gives up when the real sender would.
func (s sender) sendInTime(ctx context.Context, t *testing.T, n *need) error {
	ctx, cancel := context.WithTimeout(ctx, n.deadline())
	defer cancel()
	return s.send(ctx, t, &n.request)
}

func (s sender) awaitBlocked(t *testing.T, link Link) {
	must(t, rig.Eventually(t.Context(), func(ctx context.Context) error {
		err := s.sendInTime(ctx, t, link.need)
		if (link.Hanging != nil && (apierrors.IsTimeout(err) || errors.Is(err, context.DeadlineExceeded))) || strings.Contains(fmt.Sprint(err), "failed calling webhook") {
			return nil
		}
		return errors.Join(fmt.Errorf("%+v is not blocked", link.Request), err)
	}))
}

// run gives a printed command to a shell.
func run(t *testing.T, cluster *rig.Cluster, command string) {
	shell := cluster.Command(t.Context(), "sh", "-c", command)
	shell.Env = append(shell.Env, "PATH="+filepath.Dir(cluster.KubectlPath())+string(os.PathListSeparator)+os.Getenv("PATH"))
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, out)
	}
}

// Only the webhook configurations are applied, so every call fails for want of a Service, or hangs.
func TestEachPrintedPatchLetsTheBlockedRequestThrough(t *testing.T) {
	cluster := rig.ForTest(t, rig.Options{NoInstall: true})
	config := rest.CopyConfig(cluster.Config)
	config.QPS, config.Timeout, config.WarningHandler = -1, 0, rest.NoWarnings{}
	client := sender{dynamic.NewForConfigOrDie(config)}
	for _, namespace := range []string{"a", "b", "net", "calico-system"} {
		must(t, cluster.EnsureNamespace(t.Context(), namespace))
	}
	silent := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that the caller has hung up.
		<-r.Context().Done()
	}))
	defer silent.Close()

	for name, c := range cases {
		// An undecided one depends on the sender or on the name, and those are others here. Cilium's kinds are not installed.
		if c.want == "" || strings.HasPrefix(c.want, "undecided") || strings.Contains(c.want, "cilium") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			ctx, result := t.Context(), predict(t, c.manifests)
			var links []Link
			var fixes []Fix
			for _, deadlock := range withHanging(result) {
				fixes = append(fixes, deadlock.Fixes...)
				links = append(links, fixedLink(t, deadlock))
				client.prepare(t, &links[len(links)-1].need.request)
			}
			register(t, cluster, c.manifests, silent)
			for _, link := range links {
				client.awaitBlocked(t, link)
			}
			for _, fix := range fixes {
				run(t, cluster, fix.Command)
			}
			for _, link := range links {
				must(t, rig.Eventually(ctx, func(ctx context.Context) error { return client.sendInTime(ctx, t, link.need) }))
			}

			patched, err := cluster.Kubectl(ctx, "get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-o", "yaml")
			must(t, err)
			if left := summary(predict(t, c.manifests+"---\n"+withServices(patched, silent))); left != "" {
				t.Errorf("after the patches, there is still %s", left)
			}
		})
	}
}

// fixedLink returns a link of a deadlock that one of its fixes is for.
func fixedLink(t *testing.T, deadlock Deadlock) Link {
	for _, cycle := range deadlock.Cycles {
		for _, link := range cycle {
			for _, fix := range deadlock.Fixes {
				if fix.Webhook == link.BlockedBy {
					return link
				}
			}
		}
	}
	t.Fatalf("no fix is for a link of %+v", deadlock)
	return Link{}
}

// withServices turns the addresses that register made into those of Services again.
func withServices(configurations string, silent *httptest.Server) string {
	for _, name := range []string{"a", "b"} {
		configurations = strings.ReplaceAll(configurations, silent.URL+"/"+name, fmt.Sprintf("https://%s.%[1]s.svc", name))
	}
	return configurations
}

// register applies the webhook configurations for one test. Those that fail open call an address that never answers.
func register(t *testing.T, cluster *rig.Cluster, manifests string, silent *httptest.Server) {
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: silent.Certificate().Raw})
	for _, object := range objectsOf(t, manifests) {
		webhooks, isConfiguration := object.Object["webhooks"].([]any)
		if !isConfiguration {
			continue
		}
		if webhook := webhooks[0].(map[string]any); webhook["failurePolicy"] == "Ignore" {
			webhook["clientConfig"] = map[string]any{"url": silent.URL + "/" + object.GetName(), "caBundle": base64.StdEncoding.EncodeToString(bundle)}
		}
		must(t, cluster.Client.Create(t.Context(), object.Unstructured))
		t.Cleanup(func() { must(t, cluster.Client.Delete(context.Background(), object.Unstructured)) })
	}
}
