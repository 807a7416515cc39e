package proxy

import (
	"net"

	"github.com/fencegen/fencegen/templates/fence/command"
)

// Open returns the proxy of a command whose hosts are on the machine's own network.
func Open(hosts []string) (command.Proxy, error) { return Network{}.Open(hosts) }

// Open returns the proxy of a command whose hosts are on this network.
func (n Network) Open(hosts []string) (command.Proxy, error) {
	rules, err := New(hosts, n)
	if err != nil {
		return nil, err
	}
	return rules, nil
}

// Start implements [command.Proxy].
func (r *Rules) Start(listeners []net.Listener) (stop func() []command.Cause) {
	session := r.Serve(listeners)
	return func() []command.Cause {
		var causes []command.Cause
		for _, refusal := range session.Close() {
			cause := command.Cause{Text: refusal.String() + "."}
			if refusal.Cause == NotListed {
				cause.Advice = "if the command should reach that host, add it to network"
			}
			causes = append(causes, cause)
		}
		return causes
	}
}
