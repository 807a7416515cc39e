// Package proxy is the way out of a sandbox that has a list of hosts. The command has
// only a private loopback. The sandbox listens there, and the server serves those listeners.
//
// It guarantees that a connection is made only to a listed host and port, that no other
// name is looked up, and that an address which is not public is dialled only if it is
// itself listed for that port. A tunnel that starts with a TLS hello for another name is
// closed before the hello is passed on.
//
// It does not read what a tunnel carries after that. A command can send anything to a
// listed host, and can ask that server for another site that it serves. A wildcard lets it
// choose the names that are looked up below that domain. A public address is allowed even
// if it is the machine's own.
//
// It always connects directly, whatever the server's own HTTPS_PROXY says. Another proxy
// would look the name up itself, so the address could not be checked.
package proxy

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// firstProxyPort lies above the ports that Linux hands out, and no common service uses it.
const firstProxyPort = 61080

// Network is how the proxy reaches hosts. A nil field stands for the machine's own.
// Both functions must return soon after their context ends.
type Network struct {
	// Resolve returns the addresses of a name, which is in lower case and has no trailing dot.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	// Dial opens a TCP connection.
	Dial func(ctx context.Context, address netip.AddrPort) (net.Conn, error)
}

// Rules is a list of hosts, ready to be served. Many sessions can use it at once.
type Rules struct {
	hosts    []policy.Host
	network  Network
	proxy    netip.AddrPort
	forwards []forward
}

// forward is a listed loopback port.
type forward struct {
	inside netip.AddrPort
	to     target
}

// New parses hosts, each as [policy.ParseHost] does. An empty list allows nothing.
func New(hosts []string, network Network) (*Rules, error) {
	if network.Resolve == nil {
		network.Resolve = resolveOnMachine
	}
	if network.Dial == nil {
		network.Dial = dialFromMachine
	}
	r := &Rules{network: network}
	for _, text := range hosts {
		host, err := policy.ParseHost(text)
		if err != nil {
			return nil, fmt.Errorf("host %q: %w", text, err)
		}
		r.hosts = append(r.hosts, host)
		if host.IsLoopback() {
			r.addForwards(host)
		}
	}
	port := uint16(firstProxyPort)
	for slices.ContainsFunc(r.forwards, func(f forward) bool { return f.inside.Port() == port }) {
		port++
	}
	r.proxy = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
	return r, nil
}

// addForwards adds a forward for each address and port of host that has none yet.
func (r *Rules) addForwards(host policy.Host) {
	addresses := host.Addresses()
	name := addresses[0].String()
	if host.Allows("localhost", host.Ports()[0]) {
		// The machine's service may listen on either address, whichever one the command uses.
		name = "localhost"
	}
	for _, address := range addresses {
		if address.Is6() && !hasIPv6Loopback() {
			continue
		}
		for _, port := range host.Ports() {
			inside := netip.AddrPortFrom(address, port)
			if !slices.ContainsFunc(r.forwards, func(f forward) bool { return f.inside == inside }) {
				r.forwards = append(r.forwards, forward{inside: inside, to: target{name: name, port: port}})
			}
		}
	}
}

// hasIPv6Loopback reports whether the machine has ::1. If not, a sandbox may be unable to listen on it.
func hasIPv6Loopback() bool {
	listener, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		return false
	}
	listener.Close()
	return true
}

// Listen returns the addresses to listen on inside the sandbox: the proxy's own, and then
// each listed loopback port. Those may be below 1024. ::1 is left out if the machine lacks it.
func (r *Rules) Listen() []netip.AddrPort {
	addresses := []netip.AddrPort{r.proxy}
	for _, f := range r.forwards {
		addresses = append(addresses, f.inside)
	}
	return addresses
}

// Env returns the variables, as NAME=value, that lead a command's clients to the proxy.
// They are no guard: a client that ignores them finds no network.
func (r *Rules) Env() []string {
	url := "http://" + r.proxy.String()
	// Loopback is the sandbox's own. Many clients know no ranges, so addresses are also spelled out.
	direct := []string{"localhost", "127.0.0.1", "::1", "127.0.0.0/8"}
	for _, f := range r.forwards {
		if address := f.inside.Addr().String(); !slices.Contains(direct, address) {
			direct = append(direct, address)
		}
	}
	return []string{
		"HTTP_PROXY=" + url,
		"http_proxy=" + url,
		"HTTPS_PROXY=" + url,
		"https_proxy=" + url,
		"NO_PROXY=" + strings.Join(direct, ","),
		"no_proxy=" + strings.Join(direct, ","),
		"NODE_USE_ENV_PROXY=1",
	}
}

// allows reports whether the list allows a name, or an address, at a port.
func (r *Rules) allows(name string, port uint16) bool {
	return slices.ContainsFunc(r.hosts, func(host policy.Host) bool { return host.Allows(name, port) })
}

func resolveOnMachine(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

func dialFromMachine(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	var dialer net.Dialer
	return dialer.DialContext(ctx, "tcp", address.String())
}
