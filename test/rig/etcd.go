package rig

import (
	"context"
	"net"
	"net/netip"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/bootreport/bootreport/test/kubelet"
)

// Etcd is a real etcd. The apiservers reach it through a proxy, which Stall, Cut and Restore control.
type Etcd struct {
	Pod *kubelet.Pod
	// LogPath is the file with all of its output.
	LogPath string

	url     string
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
	e.url = clients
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
