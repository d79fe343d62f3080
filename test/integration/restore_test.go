package integration_test

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/test/rig"
)

// backUpEtcd copies etcd's data while no apiserver writes to it.
func (c *cluster) backUpEtcd() string {
	c.t.Helper()
	members, err := filepath.Glob(filepath.Join(c.Dir, "etcd*", "member"))
	if err != nil || len(members) != 1 {
		c.t.Fatalf("want the data of one etcd member, got %v: %v", members, err)
	}
	backup := c.t.TempDir()
	c.APIServer.Kill()
	c.must(os.CopyFS(filepath.Join(backup, "member"), os.DirFS(members[0])))
	c.must(c.APIServer.Restart(c.t.Context()))
	return backup
}

// restoreEtcd moves the apiserver to an etcd that starts from a backup, with the backup's revision.
func (c *cluster) restoreEtcd(backup string) {
	c.t.Helper()
	assets, err := rig.Assets()
	c.must(err)
	clients, peers := c.freeURL(), c.freeURL()
	etcd := exec.CommandContext(c.t.Context(), filepath.Join(assets, "etcd"), "--data-dir="+backup, "--unsafe-no-fsync",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients, "--listen-peer-urls="+peers)
	c.must(etcd.Start())
	c.t.Cleanup(func() { _ = etcd.Wait() }) // The end of the test's context kills it.

	c.APIServer.Kill()
	c.Etcd.Cut()
	c.APIServer.Flags = append(c.APIServer.Flags, "--etcd-servers="+clients)
	c.must(c.APIServer.Restart(c.t.Context()))
}

// freeURL returns an unused port on the cluster's own loopback address.
func (c *cluster) freeURL() string {
	c.t.Helper()
	server, err := url.Parse(c.Config.Host)
	c.must(err)
	listener, err := new(net.ListenConfig).Listen(c.t.Context(), "tcp", net.JoinHostPort(server.Hostname(), "0"))
	c.must(err)
	c.must(listener.Close())
	return "http://" + listener.Addr().String()
}

func etcdRestore(t *testing.T, c *cluster) {
	hook := c.deadWebhook()
	gate := func(name string) *report {
		return &report{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       v1alpha1.ClusterBootstrapReportSpec{ReadyWhen: []string{v1alpha1.ConditionComponentsInstalled}},
		}
	}
	c.create(gate("deleted-later"), gate("edited-later"))
	backup := c.backUpEtcd()

	manager := c.manager()
	// These writes take etcd's revision so far ahead that the restored one does not catch up during the test.
	for i := range 500 {
		c.create(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "filler-" + strconv.Itoa(i)}})
	}
	c.must(c.Client.Delete(t.Context(), gate("deleted-later")))
	c.kubectl("patch", "cbr", "edited-later", "--type=merge", `--patch={"spec":{"components":{"expected":["absent"]}}}`)
	c.fail(hook, 2)
	before := c.waitFor("edited-later", failed(hook, 2), rig.Condition(v1alpha1.ConditionReady, no, v1alpha1.ReasonComponentsMissing))
	c.waitForCheckpoint()

	// An operator that meets the errors of a starting apiserver lists again by luck. This one sleeps through them.
	c.must(syscall.Kill(manager.PID(), syscall.SIGSTOP))
	c.restoreEtcd(backup)
	c.must(rig.Eventually(t.Context(), func(ctx context.Context) error { return c.Client.Create(ctx, gate("created-after")) }))
	c.must(rig.Eventually(t.Context(), func(ctx context.Context) error {
		// This list comes from the apiserver's cache, which must be filled before it serves a watch.
		return c.Client.List(ctx, &v1alpha1.ClusterBootstrapReportList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	}))
	c.must(syscall.Kill(manager.PID(), syscall.SIGCONT))
	for _, name := range []string{"deleted-later", "edited-later", "created-after"} {
		c.waitFor(name, ready, failed(hook, 2))
	}
	c.waitForCheckpoint()

	c.fail(hook, 1)
	c.waitFor("edited-later", failed(hook, 3), func(r *report) error {
		if order, err := resourceversion.CompareResourceVersion(r.ResourceVersion, before.ResourceVersion); err != nil || order >= 0 {
			return fmt.Errorf("the restore did not lower the resourceVersion: it was %s, and is %s", before.ResourceVersion, r.ResourceVersion)
		}
		return nil
	})
}
