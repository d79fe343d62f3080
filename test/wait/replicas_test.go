package wait

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/test/kubelet"
	"github.com/bootreport/bootreport/test/rig"
)

func TestReplicas(t *testing.T) {
	t.Parallel()
	if !rig.InOwnNetwork(t) {
		return
	}
	c := rig.ForTest(t, withoutOperator)
	t.Run("a bad replica of a webhook", func(t *testing.T) { badReplica(scene{t, c}) })
	t.Run("a replica that takes no connection", func(t *testing.T) { unconnectedReplica(scene{t, c}) })
	t.Run("a bad handler that no dry run meets", func(t *testing.T) { unmetHandler(scene{t, c}) })
	t.Run("a connection to a pod that is not ready", func(t *testing.T) { drainedReplica(scene{t, c}) })
	t.Run("replicas that cannot be reached", func(t *testing.T) { unreachedReplicas(scene{t, c}) })
	t.Run("the server of a webhook with no rules", func(t *testing.T) { serverWithNoRules(scene{t, c}) })
	t.Run("a configuration with no webhooks", func(t *testing.T) { emptyConfiguration(scene{t, c}) })
	second, err := c.AddAPIServer(t.Context())
	must(t, err)
	t.Run("apiservers behind a load balancer", func(t *testing.T) { balancedAPIServers(scene{t, c}, second) })
	t.Run("apiservers that the cluster lists", func(t *testing.T) { listedAPIServers(scene{t, c}, second) })
	t.Run("apiservers with private addresses", func(t *testing.T) { privateAPIServers(scene{t, c}, second) })
	t.Run("an apiserver that restarts", func(t *testing.T) { restart(scene{t, c}) })
}

// replicated registers a working webhook with two pods.
func (s scene) replicated(tag string, fields ...string) (*rig.Webhook, *kubelet.Kubelet) {
	s.Helper()
	hook, err := s.cluster.NewWebhook(s.Context(), rig.WebhookOptions{Name: tag + ".example.com", Replicas: 2})
	must(s, err)
	node, err := hook.RunPods(s.Context())
	must(s, err, hook.Prepare(s.Context()))
	s.validating(hook, append(fields, guarded(tag))...)
	return hook, node
}

func badReplica(s scene) {
	for tag, behavior := range map[string]rig.Behavior{"replica-404": {NotFound: true}, "replica-hangs": {Hang: true}} {
		hook, _ := s.replicated(tag, failOpen)
		hook.SetReplicaBehavior(1, behavior)
		wait := s.waitFor(configMap("default", tag, tag)).holds(hook.Name + ": (calls failing|bad response|no answer yet)")
		if !behavior.Hang {
			wait.calledAgain(hook)
		}
		hook.SetBehavior(rig.Behavior{})
		wait.exits(0, hook.Name+" answered")
	}
}

func unconnectedReplica(s scene) {
	hook, _ := s.replicated("unconnected")
	app := configMap("default", "unconnected", "unconnected")
	for _, way := range []string{"--probe-webhooks=false", "--probe-webhooks"} {
		for problem, transport := range map[string]rig.Transport{
			"connection refused": rig.NoListener, "certificate not trusted": rig.UntrustedTLS, "timed out": rig.StalledTLS,
		} {
			hook.SetReplicaBehavior(1, rig.Behavior{Transport: transport})
			before := hook.Reviews()
			wait := s.waitFor(app, way, "--allow-unverified").holds(problem + ` at its endpoint 198\.18\.`)
			hook.SetBehavior(rig.Behavior{})
			wait.exits(0, hook.Name+" answered").neverSaid("Not verified")
			if sent := hook.Reviews() - before; sent != 2 {
				s.Errorf("%s, %s: %d reviews were sent, want one for each replica", way, problem, sent)
			}
		}
	}
}

// Here only reviews meet the fault, as when the apiserver has all its connections to the good replica.
func unmetHandler(s scene) {
	hook, _ := s.replicated("unmet", "timeoutSeconds: 3")
	app := configMap("default", "unmet", "unmet")
	for problem, behavior := range map[string]rig.Behavior{
		"bad response": {NotFound: true, Only: rig.FromOperator},
		"timed out":    {Hang: true, Only: rig.FromOperator},
	} {
		hook.SetReplicaBehavior(1, behavior)
		wait := s.waitFor(app).holds(hook.Name + ": " + problem + ` at its endpoint 198\.18\.`)
		if !behavior.Hang {
			// The handler has taken a review, so it is no excuse that all replicas fail it now.
			hook.SetBehavior(behavior)
			wait.calledAgain(hook)
		}
		hook.SetBehavior(rig.Behavior{})
		wait.exits(0, hook.Name+" answered").neverSaid("cannot be checked")
	}
	if review := hook.LastReview(); !*review.DryRun || review.Kind.Kind != "ConfigMap" || review.Resource.Resource != "configmaps" {
		s.Errorf("want a dry run of a ConfigMap, got %+v", review)
	}

	// A handler that cannot take a made-up object fails on every replica.
	hook.SetBehavior(rig.Behavior{ServerError: true, Only: rig.FromOperator})
	s.waitFor(app).exits(0, hook.Name+" answered", "cannot be checked with a review")

	// That does not explain why one of them fails in another way.
	hook.SetReplicaBehavior(1, rig.Behavior{InternalError: true, Only: rig.FromOperator})
	wait := s.waitFor(app).holds("no replica answers a review.*HTTP 500 at .*, a reply with code 500 at")
	hook.SetBehavior(rig.Behavior{ServerError: true, Only: rig.FromOperator})
	wait.exits(0, hook.Name+" answered")
}

func drainedReplica(s scene) {
	hook, _ := s.replicated("drained")
	hook.SetReplicaBehavior(1, rig.Behavior{Transport: rig.NoListener})
	app := configMap("default", "drained", "drained")
	first := s.waitFor(app).holds("connection refused at its endpoint")
	first.calledAgain(hook)
	// The apiserver's connection now leads to a pod that gets no new ones.
	must(s, hook.Drain(s.Context(), 0))
	second := s.waitFor(app).holds("drained.example.com: no replica listens")
	hook.SetBehavior(rig.Behavior{})
	first.exits(0, hook.Name+" answered")
	second.exits(0, hook.Name+" answered")
}

func unreachedReplicas(s scene) {
	hook, node := s.replicated("unreached")
	app := configMap("default", "unreached", "unreached")
	rights := []string{mayApply, mayListWebhooks, mayReadCounters, maySeeServers}
	s.waitFor(app, s.user("forwarder", append(rights, mayForward)...)).exits(0, hook.Name+" answered")

	user := s.user("no-forwarder", rights...)
	s.runsOut(app, []string{"-f", "-", user}, "cannot be checked: .*forbidden", "create on pods/portforward in namespace webhooks")
	s.waitFor(app, user, "--allow-unverified").exits(0, "Not verified: webhook unreached.example.com")
	s.waitFor(app, user, "--probe-webhooks").exits(0, hook.Name+" answered")

	node.Close()
	s.staysShut(app, "unreached.example.com: its replica at .* cannot be checked", "--allow-unverified")
}

func serverWithNoRules(s scene) {
	hook, node := s.replicated("idle", "rules: []")
	app := configMap("default", "idle", "idle")
	hook.SetBehavior(rig.Behavior{Transport: rig.NoListener})
	wait := s.waitFor(app, "--probe-webhooks").holds("it has no rules yet.*connection refused at its endpoint")
	hook.SetBehavior(rig.Behavior{})
	wait.exits(0, "idle.example.com has no rules, although its server is up")
	s.waitFor(app).exits(0, "although its server is up")

	node.Close()
	s.staysShut(app, "it has no rules yet.*cannot be checked", "--allow-unverified")
}

// Every wait in the cluster gets this note, so no other case may run beside it.
func emptyConfiguration(s scene) {
	const empty = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: unfilled}, webhooks: []}"
	s.create(empty)
	s.waitFor(configMap("default", "app", "nobody")).exits(0, "Configuration unfilled has no webhooks", "as far as could be checked")
	must(s, s.cluster.Client.Delete(s.Context(), s.decode(empty)))
}

// forward listens on an address, and hands connections to the apiservers in turn.
func (s scene) forward(address string, servers ...*rig.APIServer) string {
	listener, err := net.Listen("tcp", address)
	must(s, err)
	s.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(to, from)
	}
	go func() {
		for i := 0; ; i++ {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			out, err := net.Dial("tcp", addressOf(servers[i%len(servers)]))
			if err != nil {
				_ = in.Close()
				continue
			}
			go pipe(in, out)
			go pipe(out, in)
		}
	}()
	return listener.Addr().String()
}

func addressOf(server *rig.APIServer) string {
	return strings.TrimPrefix(server.Config.Host, "https://")
}

// holdsWhileCutOff checks that the first apiserver's successes do not speak for another, whose calls are refused.
func (s scene) holdsWhileCutOff(other *rig.APIServer, tag string, args ...string) *command {
	s.Helper()
	hook := s.backend(tag)
	lift := hook.Filter(s, other.Sender, rig.Reset)
	s.validating(hook, guarded(tag), failOpen)
	wait := s.waitFor(configMap("default", tag, tag), args...).holds(hook.Name + ": calls failing")
	wait.calledAgain(hook)
	lift()
	return wait.exits(0, hook.Name+" answered")
}

func balancedAPIServers(s scene, second *rig.APIServer) {
	balancer := s.forward("127.0.0.1:0", s.cluster.APIServer, second)
	s.holdsWhileCutOff(second, "balanced", "--server=https://"+balancer, "--tls-server-name=kubernetes").
		exits(0, `answered \(checked through 2 apiservers; the cluster may have more\)$`)
}

// listAPIServers puts addresses into the Service default/kubernetes, until unlist is called or the test ends.
func (s scene) listAPIServers(ips ...string) (unlist func()) {
	slice := fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {namespace: default, name: kubernetes}, addressType: IPv4,
		ports: [{name: https, port: 6443}], endpoints: [{addresses: [%s]}]}`, strings.Join(ips, "]}, {addresses: ["))
	s.create(slice)
	unlist = sync.OnceFunc(func() { must(s, s.cluster.Client.Delete(context.WithoutCancel(s.Context()), s.decode(slice))) })
	s.Cleanup(unlist)
	return unlist
}

func listedAPIServers(s scene, second *rig.APIServer) {
	// These addresses are local in the test's own network. Nothing listens on the third.
	const first, other, dead = "198.19.0.1", "198.19.0.2", "198.19.0.3"
	const missing = "the cluster lists 3 apiservers, and only 2 could be reached and checked"
	s.forward(first+":6443", s.cluster.APIServer)
	s.forward(other+":6443", second)
	unlist := s.listAPIServers(first, other, dead)
	s.holdsWhileCutOff(second, "listed", "--allow-unverified").exits(0, "Not verified: the other apiservers: "+missing,
		`answered \(checked through 2 of 3 listed apiservers\)$`)
	app := configMap("default", "listed", "listed")
	s.runsOut(app, []string{"-f", "-"}, missing, "Run where "+dead+":6443 can be reached", "--allow-unverified")
	s.waitFor(configMap("default", "app", "nobody")).exits(0, "only 2 could be reached and checked", "as far as could be checked")

	wait := s.waitFor(app).holds(missing)
	unlist()
	s.listAPIServers(first, other)
	wait.exits(0, "listed.example.com answered").neverSaid("Not verified")

	// Their own addresses tell them apart for a user who may not read /metrics.
	s.validating(s.backend("addressed"), guarded("addressed"))
	user := s.user("addressed", mayApply, mayListWebhooks, maySeeServers, mayListAPIServers)
	s.waitFor(configMap("default", "addressed", "addressed"), user).exits(0, `checked through 2 of 2 listed apiservers`)
}

const mayListAPIServers = `{apiGroups: [discovery.k8s.io], resources: [endpointslices], resourceNames: [kubernetes], verbs: [get]}`

// From outside the cluster's network, no listed address can be reached.
func privateAPIServers(s scene, second *rig.APIServer) {
	const first, other = "198.19.0.11", "198.19.0.12"
	s.validating(s.backend("private"), guarded("private"))
	app := configMap("default", "private", "private")
	unlist := s.listAPIServers(first)
	s.waitFor(app).exits(0, `answered \(checked through 1 of 1 listed apiserver\)$`)
	unlist()

	s.listAPIServers(first, other)
	const all = `answered \(checked through 2 of 2 listed apiservers\)$`
	balanced := []string{"--server=https://" + s.forward("127.0.0.1:0", s.cluster.APIServer, second), "--tls-server-name=kubernetes"}
	s.waitFor(app, balanced...).exits(0, all)
	user := s.user("private", mayApply, mayListWebhooks, maySeeServers, mayListAPIServers)
	s.runsOut(app, append(balanced, "-f", "-", user), "they cannot be told apart", "Ask for get on the non-resource URL /metrics")

	// The configured address leads to one apiserver only, as a virtual IP does.
	s.runsOut(app, []string{"-f", "-"}, "the cluster lists 2 apiservers, and only 1 could be reached")
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "kube-apiserver-2", Labels: map[string]string{"component": "kube-apiserver"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "kube-apiserver", Image: "example.com/kube-apiserver:1"}}},
	}
	must(s, s.cluster.NewNode().Run(s.Context(), s.cluster.Client, pod, func(string) (net.Conn, error) { return net.Dial("tcp", addressOf(second)) }))
	pod.Status.PodIP = other
	must(s, s.cluster.Client.Status().Update(s.Context(), pod))
	s.holdsWhileCutOff(second, "forwarded").exits(0, all)
}

func restart(s scene) {
	hook := s.broken("restart")
	s.validating(hook, guarded("restart"), failOpen)
	wait := s.waitFor(configMap("default", "restart", "restart")).holds("calls failing")
	s.cluster.APIServer.Kill()
	wait.holds("Waiting for the apiserver: .*connection refused")
	hook.SetBehavior(rig.Behavior{})
	must(s, s.cluster.APIServer.Restart(s.Context()))
	wait.exits(0, "restart.example.com answered")
}
