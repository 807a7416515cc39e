package proxy

import (
	"context"
	"net"
	"net/netip"
	"time"
)

const (
	// connectTimeout bounds the lookup and the dialling together.
	connectTimeout = 30 * time.Second
	// nextAddressDelay is how long an address has before the next one is tried beside it.
	nextAddressDelay = 300 * time.Millisecond
	// maxAddresses is how many addresses of one name are tried.
	maxAddresses = 32
)

// connect checks a target and connects to it. It is the only way out of the sandbox.
// Its error is always a refusedError.
func (r *Rules) connect(ctx context.Context, to target) (net.Conn, error) {
	// The name is checked before it is resolved, since a lookup carries data out.
	if !r.allows(to.name, to.port) {
		return nil, to.refuse(NotListed)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()

	answers := to.addresses()
	if len(answers) == 0 {
		var err error
		answers, err = r.network.Resolve(ctx, to.name)
		if err != nil || len(answers) == 0 {
			return nil, to.refuse(Unresolved)
		}
	}
	var allowed []netip.AddrPort
	for _, answer := range answers {
		address := answer.Unmap()
		if isPublic(address) || address.IsValid() && r.allows(address.String(), to.port) {
			allowed = append(allowed, netip.AddrPortFrom(address, to.port))
		}
	}
	if len(allowed) == 0 {
		return nil, to.refuse(PrivateAddress)
	}
	conn := r.dialAny(ctx, allowed[:min(len(allowed), maxAddresses)])
	if conn == nil {
		return nil, to.refuse(Unreachable)
	}
	return conn, nil
}

// dialAny returns a connection to the first address that answers, or nil if none does.
// net.Dialer does this too, but only for a name that it resolves itself.
func (r *Rules) dialAny(ctx context.Context, addresses []netip.AddrPort) net.Conn {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan net.Conn)
	dial := func(address netip.AddrPort) {
		conn, err := r.network.Dial(ctx, address)
		if err != nil {
			conn = nil
		}
		results <- conn
	}

	var first net.Conn
	running := 0
	for len(addresses) > 0 || running > 0 {
		var next <-chan time.Time
		if len(addresses) > 0 {
			go dial(addresses[0])
			addresses = addresses[1:]
			running++
			next = time.After(nextAddressDelay)
		}
		select {
		case <-next:
		case conn := <-results:
			running--
			if conn != nil && first != nil {
				conn.Close()
			} else if conn != nil {
				first = conn
				addresses = nil
				cancel()
			}
		}
	}
	return first
}
