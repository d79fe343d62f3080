package wait

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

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
	t.Run("a replica that hangs, beside a slow one", func(t *testing.T) { hangBesideASlowReplica(scene{t, c}) })
	t.Run("a bad handler that no dry run meets", func(t *testing.T) { unmetHandler(scene{t, c}) })
	second, err := c.AddAPIServer(t.Context())
	must(t, err)
	t.Run("apiservers behind a load balancer", func(t *testing.T) { balancedAPIServers(scene{t, c}, second) })
	t.Run("apiservers that the cluster lists", func(t *testing.T) { listedAPIServers(scene{t, c}, second) })
	t.Run("an apiserver that restarts", func(t *testing.T) { restart(scene{t, c}) })
}

func badReplica(s scene) {
	for tag, behavior := range map[string]rig.Behavior{"replica-404": {NotFound: true}, "replica-hangs": {Hang: true}} {
		hook := s.backendWith(rig.WebhookOptions{Name: tag + ".example.com", Replicas: 2})
		hook.SetReplicaBehavior(1, behavior)
		s.validating(hook, guarded(tag), failOpen)
		wait := s.waitFor(configMap("default", tag, tag)).holds(hook.Name + ": (calls failing|no answer yet)")
		if !behavior.Hang { // No call follows a burst that hangs. hangBesideASlowReplica waits for its timeout.
			wait.calledAgain(hook)
		}
		hook.SetBehavior(rig.Behavior{})
		wait.exits(0, hook.Name+" answered", "has 2 replicas, and dry runs can miss one")
	}
}

func unconnectedReplica(s scene) {
	hook := s.backendWith(rig.WebhookOptions{Name: "unconnected.example.com", Replicas: 2})
	s.validating(hook, guarded("unconnected"))
	for problem, transport := range map[string]rig.Transport{
		"connection refused": rig.NoListener, "certificate not trusted": rig.UntrustedTLS, "timed out": rig.StalledTLS,
	} {
		hook.SetReplicaBehavior(1, rig.Behavior{Transport: transport})
		wait := s.waitFor(configMap("default", "unconnected", "unconnected"), "--probe-webhooks").holds(problem + ` at its endpoint 198\.18\.`)
		hook.SetBehavior(rig.Behavior{})
		wait.exits(0, hook.Name+" answered").neverSaid("can miss")
	}
}

// A slow webhook gets a small burst. If it were repeated, the apiserver would soon have enough good connections for all of it.
func hangBesideASlowReplica(s scene) {
	hook := s.backendWith(rig.WebhookOptions{Name: "slow-or-hung.example.com", Replicas: 2})
	hook.SetReplicaBehavior(0, rig.Behavior{Delay: 300 * time.Millisecond})
	hook.SetReplicaBehavior(1, rig.Behavior{Hang: true})
	s.validating(hook, guarded("slow-or-hung"), failOpen, "timeoutSeconds: 10")
	wait := s.waitFor(configMap("default", "slow-or-hung", "slow-or-hung")).holds(hook.Name + ": calls failing")
	hook.SetBehavior(rig.Behavior{})
	wait.exits(0, hook.Name+" answered")
}

// Here only reviews meet the fault, as when the apiserver has all its connections to the good replica.
func unmetHandler(s scene) {
	hook, app := s.backendWith(rig.WebhookOptions{Name: "unmet.example.com", Replicas: 2}), configMap("default", "unmet", "unmet")
	s.validating(hook, guarded("unmet"), "timeoutSeconds: 3")
	for problem, behavior := range map[string]rig.Behavior{
		"bad response": {NotFound: true, Only: rig.FromOperator},
		"timed out":    {Hang: true, Only: rig.FromOperator},
	} {
		hook.SetReplicaBehavior(1, behavior)
		wait := s.waitFor(app, "--probe-webhooks").holds(hook.Name + ": " + problem + ` at its endpoint 198\.18\.`)
		hook.SetBehavior(rig.Behavior{})
		wait.exits(0, hook.Name+" answered").neverSaid("can miss")
	}
	if review := hook.LastReview(); !*review.DryRun || review.Kind.Kind != "ConfigMap" || review.Resource.Resource != "configmaps" {
		s.Errorf("want a dry run of a ConfigMap, got %+v", review)
	}

	// A handler that cannot take a made-up object fails on every replica.
	hook.SetBehavior(rig.Behavior{ServerError: true, Only: rig.FromOperator})
	s.waitFor(app, "--probe-webhooks").exits(0, hook.Name+" answered", "cannot be checked with a review")

	reviews := hook.Reviews()
	s.waitFor(app).exits(0, hook.Name+" answered")
	if hook.Reviews() != reviews {
		s.Error("a review was sent without --probe-webhooks")
	}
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
	s.holdsWhileCutOff(second, "balanced", "--server=https://"+balancer, "--tls-server-name=kubernetes")
}

func listedAPIServers(s scene, second *rig.APIServer) {
	// These addresses are local in the test's own network. Nothing listens on the third.
	const first, other, dead = "198.19.0.1", "198.19.0.2", "198.19.0.3"
	s.forward(first+":6443", s.cluster.APIServer)
	s.forward(other+":6443", second)
	slice := fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {namespace: default, name: kubernetes}, addressType: IPv4,
		ports: [{name: https, port: 6443}], endpoints: [{addresses: [%s]}, {addresses: [%s]}, {addresses: [%s]}]}`, first, other, dead)
	s.create(slice)
	s.holdsWhileCutOff(second, "listed").exits(0, "The cluster lists 3 apiservers, and only 2 could be reached and checked")
	must(s, s.cluster.Client.Delete(s.Context(), s.decode(slice)))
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
