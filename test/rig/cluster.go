// Package rig runs a real control plane on loopback addresses, with handles to break it: etcd behind a proxy,
// kube-apiservers whose logs are served through pods/log, webhooks that come up piece by piece, and the manager as a
// process. The tests, the demo and the benchmarks all use it. It needs Linux, where all of 127.0.0.0/8 is local.
package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
)

// The kubelet's default containerLogMaxSize.
const maxLogBytes = 10 << 20

// Options are the ways in which a cluster can differ from one made by kubeadm. The zero value is such a cluster.
type Options struct {
	// Assets is the folder of etcd, kube-apiserver and kubectl. The default is that of the function Assets.
	Assets string
	// EtcdBinary, if set, is run in place of the etcd in Assets.
	EtcdBinary string
	// APIServerFlags are added to every apiserver's, and win over them.
	APIServerFlags []string
	// NoAPIServerPod and NoEtcdPod hide the control plane, as a managed cluster does.
	NoAPIServerPod, NoEtcdPod bool
	// NoInstall leaves out the CRD and the operator's namespace and permissions. Cluster.Install adds them later.
	NoInstall bool
	// EtcdMembers is the size of the etcd cluster. The default is 1. Every apiserver is given all members, and each
	// member after the first has a node of its own.
	EtcdMembers int
	// AuditReads adds the operator's reads to the audit log, which has only its writes otherwise.
	AuditReads bool
	// Untuned keeps ForTest from making the control plane cheaper to run. It is for measurements, and for tests that need
	// all of the apiserver's metrics.
	Untuned bool

	controlPlaneEnv []string
	noCompression   bool
}

// Cluster is a running control plane.
type Cluster struct {
	// Dir holds the cluster's files, with the output of each process as NAME.log. Stop removes it.
	Dir string
	// Kubeconfig, Config and Client reach the first apiserver as an administrator. The client has no cache.
	Kubeconfig string
	Config     *rest.Config
	Client     client.WithWatch

	// Etcd is the first of EtcdMembers.
	Etcd        *Etcd
	EtcdMembers []*Etcd
	// APIServer is the first apiserver, on the node cp1.
	APIServer *APIServer

	options       Options
	ownNetwork    bool
	host          netip.Addr
	serviceRange  netip.Prefix
	certificate   certificate
	adminToken    string
	operatorToken string

	nodes, apiServers, managers, clusterIPs, deadWebhooks atomic.Int32

	// used is true once a Turn has begun.
	used bool

	mu              sync.Mutex
	cleanups        []func()
	startedManagers []*Manager
}

// Start brings up etcd and one apiserver. ctx bounds only the start; the cluster runs until Stop or until this process
// ends, however it ends.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if options.Assets == "" {
		var err error
		if options.Assets, err = Assets(); err != nil {
			return nil, err
		}
	}
	// Addresses of its own keep a cluster's ports from being taken while a process is down. A loopback service range
	// makes the apiserver's calls to a ClusterIP real, refused until a test listens there, and keeps them on this host.
	network, claim, err := claimNetwork()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bootreport-cluster-")
	if err != nil {
		return nil, errors.Join(err, claim.Close())
	}
	c := &Cluster{
		Dir:           dir,
		options:       options,
		ownNetwork:    inOwnNetwork(),
		host:          netip.AddrFrom4([4]byte{127, network, byte(128 + mathrand.IntN(127)), byte(1 + mathrand.IntN(254))}),
		serviceRange:  netip.PrefixFrom(netip.AddrFrom4([4]byte{127, network, 0, 0}), 17),
		adminToken:    rand.Text(),
		operatorToken: rand.Text(),
	}
	c.onStop(func() { _, _ = os.RemoveAll(dir), claim.Close() })
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// claimNetwork finds an N for which no other cluster on this host uses 127.N.0.0/16, and holds it by listening there.
func claimNetwork() (network byte, claim net.Listener, err error) {
	for _, offset := range mathrand.Perm(208) {
		network = byte(32 + offset)
		claim, err = net.Listen("tcp", netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, network, 255, 254}), webhookPort).String())
		if err == nil {
			return network, claim, nil
		}
	}
	return 0, nil, fmt.Errorf("finding free loopback addresses (all of 127.0.0.0/8 must be local, as on Linux): %w", err)
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if err := c.writeCredentials(); err != nil {
		return err
	}
	node := c.NewNode()
	if err := c.startEtcd(ctx, node); err != nil {
		return err
	}
	if c.APIServer, err = c.startAPIServer(ctx, node); err != nil {
		return err
	}
	c.Config, c.Client = c.APIServer.Config, c.APIServer.Client
	if c.Kubeconfig, err = c.writeKubeconfig("admin", c.APIServer, c.adminToken); err != nil {
		return err
	}
	if !c.options.NoEtcdPod {
		for _, member := range c.EtcdMembers {
			if err := member.Pod.Publish(ctx, c.Client); err != nil {
				return err
			}
		}
	}
	if c.options.NoInstall {
		return nil
	}
	return c.Install(ctx)
}

// Stop kills everything that was started for the cluster and removes its files.
func (c *Cluster) Stop() {
	c.mu.Lock()
	cleanups := c.cleanups
	c.cleanups = nil
	c.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

func (c *Cluster) onStop(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

// Command prepares a program, such as helm or kubectl-bootreport, to run against the cluster as an administrator.
func (c *Cluster) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+c.path("kube-cache"))
	cmd.WaitDelay = time.Second
	return cmd
}

// KubectlPath is the kubectl that came with the control plane.
func (c *Cluster) KubectlPath() string {
	return filepath.Join(c.options.Assets, "kubectl")
}

// Kubectl runs kubectl and returns its standard output. An error includes its standard error.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	out, err := c.Command(ctx, c.KubectlPath(), args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("kubectl %v: %w: %s", args, err, exit.Stderr)
	}
	return string(out), err
}

func (c *Cluster) path(name string) string {
	return filepath.Join(c.Dir, name)
}

func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
	if err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}
