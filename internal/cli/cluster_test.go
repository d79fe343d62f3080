package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// process is a running kubectl-bootreport, with both its outputs in one file.
type process struct {
	cmd  *exec.Cmd
	path string
}

func start(t *testing.T, kubeconfig string, args ...string) *process {
	t.Helper()
	p := &process{path: filepath.Join(t.TempDir(), "output")}
	out, err := os.Create(p.path)
	check(t, err)
	defer out.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	p.cmd = exec.CommandContext(ctx, "kubectl-bootreport", args...)
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env = out, out, append(os.Environ(), "COLUMNS=240", "KUBECONFIG="+kubeconfig)
	check(t, p.cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait()
	})
	return p
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *process) output() string {
	out, _ := os.ReadFile(p.path)
	return string(out)
}

func (p *process) lacks(patterns []string) error {
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(p.output()) {
			return fmt.Errorf("%v did not print %q:\n%s", p.cmd.Args, pattern, p.output())
		}
	}
	return nil
}

func (p *process) prints(t *testing.T, patterns ...string) {
	t.Helper()
	check(t, rig.Eventually(t.Context(), func(context.Context) error { return p.lacks(patterns) }))
}

func (p *process) exits(t *testing.T, status int, patterns ...string) {
	t.Helper()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v ended with %v, want status %d:\n%s", p.cmd.Args, err, status, p.output())
	}
	check(t, p.lacks(patterns))
}

// account returns the kubeconfig of a new ServiceAccount that may do only this with reports.
func account(t *testing.T, c *rig.Cluster, name, verbs string) string {
	t.Helper()
	kubectl := func(command string) string {
		out, err := c.Kubectl(t.Context(), strings.Fields(strings.ReplaceAll(command, "NAME", name))...)
		check(t, err)
		return strings.TrimSpace(out)
	}
	kubectl("create serviceaccount NAME")
	if verbs != "" {
		kubectl("create clusterrole NAME --resource clusterbootstrapreports.bootreport.dev --verb " + verbs)
		kubectl("create clusterrolebinding NAME --clusterrole NAME --serviceaccount default:NAME")
	}
	config, err := clientcmd.LoadFromFile(c.Kubeconfig)
	check(t, err)
	for user := range config.AuthInfos {
		config.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: kubectl("create token NAME")}
	}
	path := filepath.Join(c.Dir, name+".kubeconfig")
	check(t, clientcmd.WriteToFile(*config, path))
	return path
}

func gate(name, webhook string) *v1alpha1.ClusterBootstrapReport {
	report := newReport(name)
	report.Spec.ReadyWhen, report.Spec.Webhooks.Expected = []string{v1alpha1.ConditionWebhooksReady}, []string{webhook}
	return report
}

// The steps follow one cluster from before the operator is installed, and each builds on the one before.
func TestCluster(t *testing.T) {
	c, ctx := rig.ForTest(t, rig.Options{NoInstall: true}), t.Context()
	step := func(name string, run func(*testing.T)) {
		if !t.Run(name, run) {
			t.FailNow()
		}
	}
	const name = "check.shop.example.com"
	hook, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: name, Namespace: "shop", Service: "shop-webhook"})
	check(t, err)
	stranger := account(t, c, "stranger", "")
	forbidden := start(t, stranger, "wait")

	step("analyze needs nothing installed", func(t *testing.T) {
		check(t, errors.Join(hook.SetService(ctx, true), hook.SetEndpoints(ctx, true), hook.SetListening(true),
			hook.SetCABundle(ctx, true), hook.SetRegistered(ctx, true)))
		start(t, c.Kubeconfig, "analyze", "-o", "yaml").exits(t, 0, "reason: NotForwarded", "firstBoot: true")
		start(t, c.Kubeconfig, "analyze", "-o", "yaml", "--probe-webhooks").exits(t, 0, "reason: HandshakeVerified")
		check(t, hook.Up(ctx))
		check(t, hook.SetListening(false))
		if hook.Call(ctx) == nil {
			t.Fatal("a call to a webhook that is down got through")
		}
		start(t, c.Kubeconfig, "analyze", "--fail-on", "webhook-gap").exits(t, 1, "^✗ Not ready", "1 request failed on webhook "+name, "^└ "+name)
		start(t, c.Kubeconfig, "analyze", "--apiserver-selector", "no=such", "--fail-on", "not-ready").exits(t, 1, "[✗?] LogsAvailable")
		start(t, stranger, "analyze").exits(t, 2, "^error: reading the cluster: .*forbidden")
		start(t, c.Kubeconfig, "show").exits(t, 2, "resource is not installed")
	})

	early := start(t, c.Kubeconfig, "wait", "shop")
	early.prints(t, "Waiting for the ClusterBootstrapReport resource to be installed")
	check(t, c.Install(ctx))
	early.prints(t, "Waiting for report shop to be created")
	reader := account(t, c, "reader", "get,list,watch")
	waiting, watching := start(t, reader, "wait", "shop"), start(t, reader, "show", "shop", "--watch")
	report := gate("shop", name)

	step("a new report is not Ready", func(t *testing.T) {
		watching.prints(t, "Waiting for report shop to be created")
		check(t, c.Client.Create(ctx, report))
		waiting.prints(t, "Waiting for the operator to judge generation 1")
		watching.prints(t, "Not judged yet")
		start(t, reader, "wait", "shop", "--timeout", "3s").exits(t, 1, "not Ready after 3s", "Check that the bootreport operator is running")
	})

	manager, err := c.StartManager(ctx)
	check(t, err)
	step("wait names what blocks it", func(t *testing.T) {
		waiting.prints(t, "Waiting for WebhooksReady: .*"+name)
		watching.prints(t, "Gap of "+name+" is open")
		start(t, reader, "wait", "shop", "--timeout", "3s").exits(t, 1, "not Ready after 3s\n  Waiting for WebhooksReady: .*"+name)
		start(t, reader, "show", "shop", "--fail-on", "not-ready").exits(t, 1, "^✗ Not ready", "No recovery seen")
		start(t, reader, "show", "absent").exits(t, 2, `no report "absent", only .*shop`)
		start(t, reader, "__complete", "wait", "").exits(t, 0, "^shop$")
	})

	step("wait rides out a restart", func(t *testing.T) {
		c.APIServer.Kill()
		waiting.prints(t, "Waiting for the apiserver: .*connection refused")
		start(t, reader, "wait", "shop", "--timeout", "2s").exits(t, 1, "Waiting for the apiserver")
		start(t, c.Kubeconfig, "analyze").exits(t, 2, "connection refused")
		check(t, c.APIServer.Restart(ctx))
		check(t, hook.SetListening(true))
		waiting.exits(t, 0, "Report shop is Ready")
		early.exits(t, 0, "Report shop is Ready")
		watching.prints(t, "kube-apiserver-cp1 started", "Gap of "+name+" is (recovered|quiet)", "[✓!?] Ready")
	})

	step("Ready for an earlier spec does not count", func(t *testing.T) {
		check(t, manager.Stop(ctx))
		patch := client.MergeFrom(report.DeepCopy())
		report.Spec.Webhooks.Expected, report.Spec.Timeout = []string{"absent.example.com"}, &metav1.Duration{Duration: time.Second}
		check(t, c.Client.Patch(ctx, report, patch))
		start(t, reader, "show", "shop", "-o", "yaml").exits(t, 0, `status: "True"\n +type: Ready`, "^kind: ClusterBootstrapReport")
		stale := start(t, reader, "wait", "shop")
		stale.prints(t, "Waiting for the operator to judge generation 2")
		_, err := c.StartManager(ctx)
		check(t, err)
		stale.exits(t, 1, "report shop is Stalled", "absent.example.com")
	})

	step("a lasting refusal is an error", func(t *testing.T) { forbidden.exits(t, 2, "^error: .*forbidden") })
}

func TestAnalyzeProvesWebhooksThroughForwardedPorts(t *testing.T) {
	c, ctx := rig.ForTest(t, rig.Options{NoInstall: true, NoAPIServerPod: true}), t.Context()
	hook, err := c.NewWebhook(ctx, rig.WebhookOptions{Name: "check.shop.example.com", Namespace: "shop", Service: "shop-webhook"})
	check(t, err)
	check(t, hook.SetService(ctx, true))
	_, err = hook.RunPods(ctx)
	check(t, errors.Join(err, hook.SetEndpoints(ctx, true), hook.SetCABundle(ctx, true), hook.SetRegistered(ctx, true)))
	spec := filepath.Join(t.TempDir(), "spec.yaml")
	check(t, os.WriteFile(spec, []byte("readyWhen: [WebhooksReady]"), 0o600))
	analyze := func(wantStatus int, want string) {
		t.Helper()
		start(t, c.Kubeconfig, "analyze", "-f", spec, "-o", "yaml", "--fail-on", "not-ready").exits(t, wantStatus, "reason: "+want)
	}

	analyze(1, "ConnectionRefused")
	check(t, hook.SetListening(true))
	hook.SetBehavior(rig.Behavior{NotFound: true})
	analyze(3, "NoAnswer")
	hook.SetBehavior(rig.Behavior{})
	analyze(0, "HandshakeVerified")

	check(t, hook.Call(ctx))
	reviews := hook.Reviews()
	if analyze(0, "HandshakeVerified"); hook.Reviews() != reviews {
		t.Error("a webhook that has had a successful call got a review")
	}
}

func TestRightsInOneNamespacePassNoCheck(t *testing.T) {
	c, ctx := rig.ForTest(t, rig.Options{NoInstall: true}), t.Context()
	web, err := c.NewDeployment(ctx, "shop", "web", 1, nil)
	check(t, errors.Join(err, web.RolledOut(ctx)))
	tenant := account(t, c, "tenant", "")
	grant := func(namespace string) {
		for _, command := range []string{
			"create role tenant --verb get,list,watch --resource *.*", "create rolebinding tenant --role tenant --serviceaccount default:tenant",
		} {
			_, err := c.Kubectl(ctx, append(strings.Fields(command), "--namespace", namespace)...)
			check(t, err)
		}
	}
	// With the second, the apiserver's log can be read, so analyze has something to report.
	for _, namespace := range []string{"shop", "kube-system"} {
		grant(namespace)
		start(t, tenant, "analyze", "-n", "shop", "--fail-on", "stuck").exits(t, 2, "^error: -n needs to read all namespaces.*forbidden")
	}
}
