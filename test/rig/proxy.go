package rig

import (
	"io"
	"net"
	"net/netip"
	"sync"
)

// proxy forwards TCP connections from address to target.
type proxy struct {
	address, target netip.AddrPort
	flow            sync.RWMutex // held for writing while traffic is stalled

	mu       sync.Mutex
	listener net.Listener
	conns    map[net.Conn]struct{}
}

func (p *proxy) listen() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		return nil
	}
	listener, err := net.Listen("tcp", p.address.String())
	if err != nil {
		return err
	}
	p.listener = listener
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(conn)
		}
	}()
	return nil
}

func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		_ = p.listener.Close()
		p.listener = nil
	}
	for conn := range p.conns {
		_ = conn.Close()
	}
}

func (p *proxy) forward(client net.Conn) {
	defer client.Close()
	if !p.track(client) {
		return
	}
	defer p.forget(client)
	server, err := net.Dial("tcp", p.target.String())
	if err != nil {
		return
	}
	go p.copy(client, server)
	p.copy(server, client)
}

// track is false for a connection that was accepted just before a cut.
func (p *proxy) track(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		p.conns[conn] = struct{}{}
	}
	return p.listener != nil
}

func (p *proxy) forget(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, conn)
}

func (p *proxy) copy(to, from net.Conn) {
	defer to.Close()
	_, _ = io.Copy(to, stallingReader{from, &p.flow})
}

type stallingReader struct {
	from io.Reader
	flow *sync.RWMutex
}

func (r stallingReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.flow.RLock()
	defer r.flow.RUnlock()
	return n, err
}
