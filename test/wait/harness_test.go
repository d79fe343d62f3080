// Package wait tests "kubectl bootreport wait" against real apiservers, with no operator.
package wait

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/test/rig"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// scene is one test's view of a cluster that it may share.
type scene struct {
	*testing.T
	cluster *rig.Cluster
}

// withoutOperator also leaves out the apiserver's largest metric, which only the operator reads.
var withoutOperator = rig.Options{NoInstall: true, APIServerFlags: []string{"--disabled-metrics=etcd_request_duration_seconds"}}

// runAll runs the cases side by side. Each must keep its webhooks to its own objects.
func runAll(t *testing.T, c *rig.Cluster, cases map[string]func(scene)) {
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(scene{t, c})
		})
	}
}

// command is a running "wait", with both its outputs in one file.
type command struct {
	t      *testing.T
	cmd    *exec.Cmd
	path   string
	exited chan struct{}
}

func (s scene) start(stdin string, args ...string) *command {
	s.Helper()
	binary, err := rig.Binary(s.Context(), "kubectl-bootreport")
	must(s, err)
	c := &command{t: s.T, path: filepath.Join(s.TempDir(), "output"), exited: make(chan struct{})}
	out, err := os.Create(c.path)
	must(s, err)
	defer out.Close()
	c.cmd = s.cluster.Command(s.Context(), binary, append([]string{"wait", "--timeout=90s"}, args...)...)
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = strings.NewReader(stdin), out, out
	must(s, c.cmd.Start())
	go func() {
		_ = c.cmd.Wait()
		close(c.exited)
	}()
	s.Cleanup(func() { <-c.exited })
	return c
}

// waitFor starts "wait -f -".
func (s scene) waitFor(manifests string, args ...string) *command {
	s.Helper()
	return s.start(manifests, append([]string{"-f", "-"}, args...)...)
}

// runsOut checks the last words of a wait that times out. On a busy machine the first ones may end before they have
// seen anything, so it tries longer timeouts.
func (s scene) runsOut(stdin string, args []string, patterns ...string) {
	s.Helper()
	for timeout := 2 * time.Second; ; timeout *= 2 {
		c := s.start(stdin, append(args, "--timeout="+timeout.String())...)
		c.exits(1)
		err := c.lacks(patterns)
		if err == nil {
			return
		}
		if timeout > 30*time.Second {
			s.Fatal(err)
		}
	}
}

// staysShut is runsOut for "wait -f -".
func (s scene) staysShut(manifests string, patterns ...string) {
	s.Helper()
	s.runsOut(manifests, []string{"-f", "-"}, patterns...)
}

func (c *command) output() string {
	out, _ := os.ReadFile(c.path)
	return string(out)
}

func (c *command) lacks(patterns []string) error {
	output := c.output()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			return fmt.Errorf("%v did not print %q:\n%s", c.cmd.Args[1:], pattern, output)
		}
	}
	return nil
}

// holds waits until the command has printed the patterns, and checks that it is still waiting.
func (c *command) holds(patterns ...string) *command {
	c.t.Helper()
	c.holdsUntil(func() error { return c.lacks(patterns) })
	return c
}

func (c *command) holdsUntil(check func() error) {
	c.t.Helper()
	must(c.t, rig.Eventually(c.t.Context(), func(context.Context) error {
		select {
		case <-c.exited:
			c.t.Fatalf("%v ended with status %d, and should still wait (%v):\n%s", c.cmd.Args[1:], c.cmd.ProcessState.ExitCode(), check(), c.output())
		default:
		}
		return check()
	}))
}

func (c *command) exits(status int, patterns ...string) *command {
	c.t.Helper()
	<-c.exited
	if got := c.cmd.ProcessState.ExitCode(); got != status {
		c.t.Fatalf("%v ended with status %d, want %d:\n%s", c.cmd.Args[1:], got, status, c.output())
	}
	must(c.t, c.lacks(patterns))
	return c
}

func (c *command) neverSaid(text string) {
	c.t.Helper()
	if strings.Contains(c.output(), text) {
		c.t.Errorf("%v printed %q:\n%s", c.cmd.Args[1:], text, c.output())
	}
}

func (s scene) decode(manifest string) *unstructured.Unstructured {
	s.Helper()
	object := &unstructured.Unstructured{}
	must(s, yaml.Unmarshal([]byte(manifest), &object.Object))
	return object
}

// create tries again while the object's kind is about to be served.
func (s scene) create(manifests ...string) {
	s.Helper()
	for _, manifest := range manifests {
		must(s, rig.Eventually(s.Context(), func(ctx context.Context) error { return s.cluster.Client.Create(ctx, s.decode(manifest)) }))
	}
}

// stored returns an object's resourceVersion, or "" if it does not exist.
func (s scene) stored(manifest string) string {
	s.Helper()
	object := s.decode(manifest)
	must(s, client.IgnoreNotFound(s.cluster.Client.Get(s.Context(), client.ObjectKeyFromObject(object), object)))
	return object.GetResourceVersion()
}

func (s scene) toJSON(value any) string {
	s.Helper()
	text, err := json.Marshal(value)
	must(s, err)
	return string(text)
}

func join(manifests ...string) string { return strings.Join(manifests, "\n---\n") }

func namespace(name, labels string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", name, labels)
}

// configMap is guarded by the webhooks whose selector is guarded(tag).
func configMap(namespace, name, tag string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s, labels: {test: %s}}}", namespace, name, tag)
}

func guarded(tag string) string { return "objectSelector: {matchLabels: {test: " + tag + "}}" }

const failOpen = "failurePolicy: Ignore"

// backend returns a working webhook server behind a Service. It is named TAG.example.com, and not registered.
func (s scene) backend(tag string) *rig.Webhook {
	s.Helper()
	return s.backendWith(rig.WebhookOptions{Name: tag + ".example.com"})
}

func (s scene) backendWith(options rig.WebhookOptions) *rig.Webhook {
	s.Helper()
	ctx := s.Context()
	hook, err := s.cluster.NewWebhook(ctx, options)
	must(s, err)
	must(s, hook.SetService(ctx, true), hook.SetEndpoints(ctx, true), hook.SetListening(true))
	return hook
}

// broken returns a backend that answers 404, which no object shows.
func (s scene) broken(tag string) *rig.Webhook {
	s.Helper()
	hook := s.backend(tag)
	hook.SetBehavior(rig.Behavior{NotFound: true})
	return hook
}

// configuration is the manifest of one webhook, whose kind is Validating or Mutating. It guards the creation and update
// of ConfigMaps, unless fields, which are lines of YAML, say otherwise.
func (s scene) configuration(kind, name, clientConfig string, fields ...string) string {
	s.Helper()
	hook := s.decode(`{sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 30, ` + rules("", "configmaps", "CREATE, UPDATE") + `}`).Object
	must(s, yaml.Unmarshal([]byte(strings.Join(append(fields, "name: "+name, "clientConfig: "+clientConfig), "\n")), &hook))
	return fmt.Sprintf("{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: %s}, webhooks: [%s]}",
		kind, name, s.toJSON(hook))
}

func rules(group, resource, operations string) string {
	return fmt.Sprintf(`rules: [{apiGroups: [%q], apiVersions: ["*"], resources: [%s], operations: [%s]}]`, group, resource, operations)
}

func (s scene) validating(hook *rig.Webhook, fields ...string) {
	s.Helper()
	s.create(s.configuration("Validating", hook.Name, s.toJSON(hook.ClientConfig()), fields...))
}

func (s scene) mutating(hook *rig.Webhook, fields ...string) {
	s.Helper()
	s.create(s.configuration("Mutating", hook.Name, s.toJSON(hook.ClientConfig()), fields...))
}

// serve starts a server on loopback, and returns the clientConfig that reaches it.
func (s scene) serve(handler http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	s.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return fmt.Sprintf("{url: %q, caBundle: %q}", server.URL, base64.StdEncoding.EncodeToString(bundle))
}

func respond(out http.ResponseWriter, value any) {
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(value)
}

// user returns the flag to act as a new user who has only these rules of RBAC.
func (s scene) user(name string, rules ...string) string {
	s.Helper()
	const rbac = "apiVersion: rbac.authorization.k8s.io/v1"
	s.create(fmt.Sprintf("{%s, kind: ClusterRole, metadata: {name: %s}, rules: [%s]}", rbac, name, strings.Join(rules, ", ")),
		fmt.Sprintf("{%s, kind: ClusterRoleBinding, metadata: {name: %[2]s}, roleRef: {kind: ClusterRole, name: %[2]s}, subjects: [{kind: User, name: %[2]s}]}", rbac, name))
	return "--as=" + name
}
