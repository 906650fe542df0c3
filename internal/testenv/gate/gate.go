// Package gate stands between a client and a real server on loopback, so that a test can cut the server off, or put
// TLS in front of it, without disturbing other tests. Only tests import it.
package gate

import (
	"crypto/tls"
	"io"
	"net"
	"sync"
	"testing"
)

type state int

const (
	open state = iota
	cut
	frozen
)

// Gate forwards connections until the test ends.
type Gate struct {
	// Address is what the client dials in place of the server's.
	Address string

	mu    sync.Mutex
	state state
	conns []net.Conn
}

// New returns an open gate to the server at target.
func New(t testing.TB, target string) *Gate { return start(t, target, nil) }

// NewTLS returns an open gate that takes only TLS, with a client certificate from the same authority,
// and speaks plain text to the server. It offers the given ALPN protocols, such as "h2".
func NewTLS(t testing.TB, target string, ca *Authority, protocols ...string) *Gate {
	return startTLS(t, target, ca, tls.RequireAndVerifyClientCert, protocols)
}

// NewServerTLS is NewTLS for clients that have no certificate.
func NewServerTLS(t testing.TB, target string, ca *Authority, protocols ...string) *Gate {
	return startTLS(t, target, ca, tls.NoClientCert, protocols)
}

func startTLS(t testing.TB, target string, ca *Authority, clients tls.ClientAuthType, protocols []string) *Gate {
	files := ca.Issue(t)
	cert, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		t.Fatal(err)
	}
	return start(t, target, &tls.Config{
		Certificates: []tls.Certificate{cert}, NextProtos: protocols, ClientAuth: clients, ClientCAs: ca.pool,
	})
}

func start(t testing.TB, target string, secure *tls.Config) *Gate {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g := &Gate{Address: listener.Addr().String()}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	t.Cleanup(func() {
		_ = listener.Close()
		g.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go g.forward(client, target)
		}
	}()
	return g
}

func (g *Gate) forward(client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", target) //nolint:noctx // Clean-ups still use the gate after the test's context has ended.
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	g.mu.Lock()
	g.conns = append(g.conns, client, server)
	refused := g.state == cut
	g.mu.Unlock()
	if refused {
		return
	}
	done := make(chan struct{}, 2)
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(valve{g, to}, from)
		done <- struct{}{}
	}
	go relay(server, client)
	go relay(client, server)
	<-done
}

// valve drops what is written while the gate is frozen.
type valve struct {
	gate *Gate
	to   io.Writer
}

func (v valve) Write(p []byte) (int, error) {
	v.gate.mu.Lock()
	dropped := v.gate.state == frozen
	v.gate.mu.Unlock()
	if dropped {
		return len(p), nil
	}
	return v.to.Write(p)
}

// Cut closes every connection, and each new one at once, like a server that has died.
func (g *Gate) Cut() { g.set(cut) }

// Freeze keeps connections open and passes nothing, like a network that has parted.
func (g *Gate) Freeze() { g.set(frozen) }

// Open ends an outage. Connections that lost bytes in it are closed.
func (g *Gate) Open() { g.set(open) }

func (g *Gate) set(next state) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if next == cut || g.state == frozen {
		for _, conn := range g.conns {
			_ = conn.Close()
		}
		g.conns = nil
	}
	g.state = next
}
