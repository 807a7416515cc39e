// Package proxytest has a stand-in network, a site on it, and real clients of that site, for
// tests of a list of hosts. No server links it.
//
// It guarantees that its network looks up no real name, and dials only the test's own
// loopback listeners. It does not confine the clients: they must be given a proxy.
package proxytest

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
)

// Public is an address that the proxy takes for a public one. It is only ever a key in a Network.
const Public = "11.0.0.1"

// Network is a stand-in for DNS and the internet. The zero value has no names and no hosts.
type Network struct {
	mu       sync.Mutex
	names    map[string][]netip.Addr
	routes   map[netip.AddrPort]string
	resolved []string
	dialled  []string
}

// SetName makes name resolve to addresses.
func (n *Network) SetName(name string, addresses ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.names == nil {
		n.names = map[string][]netip.Addr{}
	}
	n.names[name] = nil
	for _, address := range addresses {
		n.names[name] = append(n.names[name], netip.MustParseAddr(address))
	}
}

// Route makes a connection to addressPort arrive at listener.
func (n *Network) Route(addressPort string, listener net.Listener) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.routes == nil {
		n.routes = map[netip.AddrPort]string{}
	}
	n.routes[netip.MustParseAddrPort(addressPort)] = listener.Addr().String()
}

// Resolve returns what SetName was given.
func (n *Network) Resolve(_ context.Context, name string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.resolved = append(n.resolved, name)
	addresses, ok := n.names[name]
	if !ok {
		return nil, errors.New("no such host")
	}
	return addresses, nil
}

// Dial connects to the listener that Route was given. It never dials address itself.
func (n *Network) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	n.mu.Lock()
	n.dialled = append(n.dialled, address.String())
	listener, ok := n.routes[address]
	n.mu.Unlock()
	if !ok {
		return nil, errors.New("no route to host")
	}
	var dialer net.Dialer
	return dialer.DialContext(ctx, "tcp", listener)
}

// Resolved returns the names that Resolve was asked for, in order.
func (n *Network) Resolved() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.resolved)
}

// Dialled returns the addresses that Dial was asked for, in order.
func (n *Network) Dialled() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dialled)
}

// Listen listens on a free loopback port until the test ends.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
