package rig

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/test/kubelet"
)

// APIServer is a real kube-apiserver, run as a static pod would be. Start and stop it from one goroutine.
type APIServer struct {
	// Pod serves its log. Pod.Log rotates it and switches faults on.
	Pod *kubelet.Pod
	// LogPath is the file with the output of all its starts, never rotated.
	LogPath string
	// Config and Client reach this replica as an administrator.
	Config *rest.Config
	Client client.WithWatch
	// Flags are added to the built-in ones at the next start.
	Flags []string
	// Sender stands for it in a packet filter.
	Sender Sender

	cluster *Cluster
	node    *kubelet.Kubelet
	address netip.AddrPort
	process *process
}

// AddAPIServer starts another replica, on a node of its own.
func (c *Cluster) AddAPIServer(ctx context.Context) (*APIServer, error) {
	return c.startAPIServer(ctx, c.NewNode())
}

func (c *Cluster) startAPIServer(ctx context.Context, node *kubelet.Kubelet) (*APIServer, error) {
	addresses, err := freeAddresses(c.host, 1)
	if err != nil {
		return nil, err
	}
	s := &APIServer{
		Flags: slices.Clone(c.options.APIServerFlags), Sender: Operator + Sender(c.apiServers.Add(1)),
		cluster: c, node: node, address: addresses[0],
	}
	s.Config = &rest.Config{
		Host:            "https://" + s.address.String(),
		BearerToken:     c.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.certificate.cert},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	if s.Client, err = newClient(s.Config); err != nil {
		return nil, err
	}
	if s.Pod, s.LogPath, err = c.staticPod(node, "kube-apiserver"); err != nil {
		return nil, err
	}
	c.onStop(s.Kill)
	return s, s.run(ctx)
}

// Kill ends the process with SIGKILL.
func (s *APIServer) Kill() {
	if s.process != nil {
		s.process.kill()
		s.Pod.Log.Exit()
	}
}

// PowerOff switches off the node of an apiserver other than the first. Its pod stays in the API, with the marks that the
// node controller would put on the node and the pod.
func (s *APIServer) PowerOff(ctx context.Context) error {
	// The kubelet goes first, since it never learns that the container has ended.
	s.node.Close()
	s.process.kill()
	return s.node.MarkUnreachable(ctx, s.cluster.Client)
}

// Stop ends the process with SIGTERM and waits for it.
func (s *APIServer) Stop(ctx context.Context) error {
	defer s.Pod.Log.Exit()
	return s.process.terminate(ctx)
}

// Restart kills the process if it is running, and starts a new container in the same pod.
func (s *APIServer) Restart(ctx context.Context) error {
	s.Kill()
	s.Pod.Log.Restart()
	return s.run(ctx)
}

// Replace kills the process if it is running, and starts it in a new pod of the same name. The old logs are gone.
func (s *APIServer) Replace(ctx context.Context) error {
	s.Kill()
	s.Pod.Log.Replace()
	return s.run(ctx)
}

// WaitReady waits until /readyz passes.
func (s *APIServer) WaitReady(ctx context.Context) error {
	clientset, err := kubernetes.NewForConfig(s.Config)
	if err != nil {
		return err
	}
	return s.process.await(ctx, func(ctx context.Context) error {
		return clientset.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// WaitFollowed waits until something follows the apiserver's log and has been sent all of it.
func (s *APIServer) WaitFollowed(ctx context.Context) error {
	return Eventually(ctx, func(context.Context) error {
		if !s.Pod.Log.Followed() {
			return fmt.Errorf("nothing follows the log of %s", s.Pod.Name)
		}
		return nil
	})
}

// FailureLines finds a webhook's failed calls in everything that this apiserver has printed, by plain text search.
func (s *APIServer) FailureLines(webhook string) ([]string, error) {
	output, err := os.ReadFile(s.LogPath)
	var lines []string
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, "Failed calling webhook, failing open "+webhook+":") ||
			strings.Contains(line, "Failed calling webhook, failing closed "+webhook+":") {
			lines = append(lines, line)
		}
	}
	return lines, err
}

func (s *APIServer) run(ctx context.Context) error {
	s.Pod.SetCommand(append([]string{"kube-apiserver"}, s.flags()...)...)
	cmd := exec.Command(filepath.Join(s.cluster.options.Assets, "kube-apiserver"), s.flags()...)
	cmd.Env = append(os.Environ(), s.cluster.options.controlPlaneEnv...)
	process, err := startProcess(s.LogPath, s.cluster.groupOf(s.Sender), cmd)
	if err != nil {
		return err
	}
	s.process = process
	if err := s.WaitReady(ctx); err != nil || s.cluster.options.NoAPIServerPod {
		return err
	}
	// On a first boot kube-system may not exist yet.
	return Eventually(ctx, func(ctx context.Context) error { return s.Pod.Publish(ctx, s.Client) })
}

func (s *APIServer) flags() []string {
	c := s.cluster
	var members []string
	for _, member := range c.EtcdMembers {
		members = append(members, "http://"+member.Address())
	}
	return append([]string{
		"--bind-address=" + s.address.Addr().String(),
		fmt.Sprint("--secure-port=", s.address.Port()),
		"--advertise-address=" + s.address.Addr().String(),
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=" + c.serviceRange.String(),
		"--etcd-servers=" + strings.Join(members, ","),
		"--tls-cert-file=" + c.path("tls.crt"),
		"--tls-private-key-file=" + c.path("tls.key"),
		"--token-auth-file=" + c.path("tokens.csv"),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.path("tls.key"),
		"--service-account-signing-key-file=" + c.path("tls.key"),
		"--audit-policy-file=" + c.path("audit.yaml"),
		"--audit-log-path=" + s.auditPath(),
		// No controller makes the default ServiceAccounts that this plugin asks for.
		"--disable-admission-plugins=ServiceAccount",
		// Without this, open watches hold up a graceful stop for a minute.
		"--shutdown-send-retry-after",
	}, s.Flags...)
}
