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
func (r *Rules) Start(listeners []net.Listener) command.ProxySession { return r.Serve(listeners) }

// Stop implements [command.ProxySession].
func (s *Session) Stop() []command.Cause { return causesOf(s.Close()) }

// TakeCauses implements [command.ProxySession].
func (s *Session) TakeCauses() []command.Cause {
	s.mu.Lock()
	defer s.mu.Unlock()
	causes := causesOf(s.refusals)
	s.refusals = nil
	return causes
}

func causesOf(refusals []Refusal) []command.Cause {
	var causes []command.Cause
	for _, refusal := range refusals {
		cause := command.Cause{Text: refusal.String() + "."}
		if refusal.Cause == NotListed {
			cause.Advice = "if the command should reach that host, add it to network"
		}
		causes = append(causes, cause)
	}
	return causes
}
