package rig

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bootreport/bootreport/test/kubelet"
)

// Etcd is a member of a real etcd. The apiservers reach it through a proxy, which Stall, Cut and Restore control.
type Etcd struct {
	Pod *kubelet.Pod
	// LogPath is the file with all of its output.
	LogPath string

	url, peerURL string
	proxy        *proxy
	process      *process
}

func (c *Cluster) startEtcd(ctx context.Context, firstNode *kubelet.Kubelet) error {
	size := max(1, c.options.EtcdMembers)
	addresses, err := freeAddresses(c.host, 3*size)
	if err != nil {
		return err
	}
	var peers []string
	for own := range slices.Chunk(addresses, 3) {
		e := &Etcd{
			url: "http://" + own[0].String(), peerURL: "http://" + own[1].String(),
			proxy: &proxy{address: own[2], target: own[0], conns: map[net.Conn]struct{}{}},
		}
		node := firstNode
		if len(c.EtcdMembers) > 0 {
			node = c.NewNode()
		}
		if e.Pod, e.LogPath, err = c.staticPod(node, "etcd"); err != nil {
			return err
		}
		c.EtcdMembers, peers = append(c.EtcdMembers, e), append(peers, e.Pod.Name+"="+e.peerURL)
	}
	c.Etcd = c.EtcdMembers[0]
	// No member is healthy until most of them run.
	for _, e := range c.EtcdMembers {
		cmd := exec.Command(cmp.Or(c.options.EtcdBinary, filepath.Join(c.options.Assets, "etcd")),
			"--name="+e.Pod.Name, "--data-dir="+c.path(e.Pod.Name), "--logger=zap",
			"--listen-client-urls="+e.url, "--advertise-client-urls="+e.url,
			"--listen-peer-urls="+e.peerURL, "--initial-advertise-peer-urls="+e.peerURL, "--initial-cluster="+strings.Join(peers, ","),
			// A busy disk would add stalls that no test asked for.
			"--unsafe-no-fsync")
		cmd.Env = append(os.Environ(), c.options.controlPlaneEnv...)
		if e.process, err = startProcess(e.LogPath, 0, cmd); err != nil {
			return err
		}
		c.onStop(e.process.kill)
	}
	for _, e := range c.EtcdMembers {
		if err := e.process.await(ctx, func(ctx context.Context) error { return probe(ctx, e.url+"/health") }); err != nil {
			return err
		}
		c.onStop(e.proxy.cut)
		if err := e.openProxy(); err != nil {
			return err
		}
	}
	return nil
}

// openProxy takes etcd's usual port, which logs should name, unless something else on this host has it.
func (e *Etcd) openProxy() error {
	spare := e.proxy.address
	e.proxy.address = netip.AddrPortFrom(spare.Addr(), 2379)
	if e.proxy.listen() != nil {
		e.proxy.address = spare
	}
	return e.proxy.listen()
}

// Address is where the apiservers connect to, as host:port.
func (e *Etcd) Address() string {
	return e.proxy.address.String()
}

// Kill ends the member for good.
func (e *Etcd) Kill() {
	e.process.kill()
	e.proxy.cut()
	e.Pod.Log.Exit()
}

// Stall holds all traffic to and from etcd for d, and returns when it flows again. Only the apiservers notice.
func (e *Etcd) Stall(d time.Duration) {
	e.proxy.flow.Lock()
	defer e.proxy.flow.Unlock()
	time.Sleep(d)
}

// Freeze stops the etcd process for d in the middle of a request, as a stuck disk would, so that etcd notices too.
func (e *Etcd) Freeze(ctx context.Context, d time.Duration) error {
	// etcd reports only the requests that it was working on. These readers keep it at work on reads of every key,
	// whose filter leaves nothing to send back.
	const readers = 16
	read := `{"key":"AA==","range_end":"AA==","min_mod_revision":"9000000000"}`
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	answered := make(chan error)
	for range readers {
		group.Go(func() {
			for ctx.Err() == nil {
				select {
				case answered <- post(ctx, e.url+"/v3/kv/range", read):
				default:
				}
			}
		})
	}
	for range readers {
		select {
		case err := <-answered:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := e.process.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	time.Sleep(d)
	return e.process.cmd.Process.Signal(syscall.SIGCONT)
}

// Cut drops the connections to etcd and refuses new ones until Restore.
func (e *Etcd) Cut() {
	e.proxy.cut()
}

// Restore ends a Cut. The apiservers back off, so they take some seconds to notice.
func (e *Etcd) Restore() error {
	return e.proxy.listen()
}
