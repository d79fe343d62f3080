package rig

import (
	"context"
	"net"
	"net/netip"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bootreport/bootreport/test/kubelet"
)

// Etcd is a real etcd. The apiservers reach it through a proxy, which Stall, Cut and Restore control.
type Etcd struct {
	Pod *kubelet.Pod
	// LogPath is the file with all of its output.
	LogPath string

	proxy   *proxy
	process *process
}

func (c *Cluster) startEtcd(ctx context.Context, node *kubelet.Kubelet) (*Etcd, error) {
	addresses, err := freeAddresses(c.host, 3)
	if err != nil {
		return nil, err
	}
	e := &Etcd{}
	if e.Pod, e.LogPath, err = c.staticPod(node, "etcd"); err != nil {
		return nil, err
	}
	clients, peers := "http://"+addresses[0].String(), "http://"+addresses[1].String()
	e.process, err = startProcess(e.LogPath, filepath.Join(c.options.Assets, "etcd"),
		"--data-dir="+c.path("etcd"), "--logger=zap",
		"--listen-client-urls="+clients, "--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers,
		// A busy disk would add stalls that no test asked for.
		"--unsafe-no-fsync")
	if err != nil {
		return nil, err
	}
	c.onStop(e.process.kill)
	if err := e.process.await(ctx, func(ctx context.Context) error { return probe(ctx, clients+"/health") }); err != nil {
		return nil, err
	}
	// Logs should name etcd's usual port, unless something else on this host has it.
	e.proxy = &proxy{address: netip.AddrPortFrom(c.host, 2379), target: addresses[0], conns: map[net.Conn]struct{}{}}
	if e.proxy.listen() != nil {
		e.proxy.address = addresses[2]
	}
	c.onStop(e.proxy.cut)
	return e, e.proxy.listen()
}

// Stall holds all traffic to and from etcd for d, and returns when it flows again. Only the apiservers notice.
func (e *Etcd) Stall(d time.Duration) {
	e.proxy.flow.Lock()
	defer e.proxy.flow.Unlock()
	time.Sleep(d)
}

// Freeze stops the etcd process for d, as a stuck disk would. etcd too notices, if it was serving a request.
func (e *Etcd) Freeze(d time.Duration) error {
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
