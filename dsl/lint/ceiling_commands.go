package lint

// This file checks a ceiling's hosts, and that each command runs where the ceiling can bind it.

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// patternAttributes names those of deny and protect that the ceiling has.
func (c *ceilingReview) patternAttributes() []string {
	var attributes []string
	if len(c.Deny) > 0 {
		attributes = append(attributes, "deny")
	}
	if len(c.Protect) > 0 {
		attributes = append(attributes, "protect")
	}
	return attributes
}

// checkNoSandbox gives one finding for all the attributes that such a command escapes.
func (c *ceilingReview) checkNoSandbox(b *build, t *liveTool) {
	escaped := c.patternAttributes()
	if c.BindsFolders {
		escaped = append(escaped, "roots_under")
	}
	if c.BindsHosts {
		escaped = append(escaped, "hosts")
	}
	if t.can.Sandboxed || len(escaped) == 0 {
		return
	}
	b.reportShare(share{tool: t, cause: t.execAddress() + ".sandbox", describe: func(g group) wording {
		return wording{message: fmt.Sprintf("%s %s sandbox = false, and so can reach every file and host, in spite of %s.",
			g.subject(), g.agree("has", "have"), cite(c.Ceiling, escaped...))}
	}})
}

// checkUnstaged does not ask whether an outer root's pattern keeps the command out, since a variable may move either root.
func (c *ceilingReview) checkUnstaged(b *build, t *liveTool) {
	escaped := c.patternAttributes()
	if len(escaped) == 0 {
		return
	}
	for _, name := range t.Roots {
		if t.isGrantedWrite(name) {
			b.reportShare(unstagedShare(t, name, "root."+name, func(g group) string {
				return fmt.Sprintf("%s can read and change every file there, in spite of %s", g.agree("it", "they"), cite(c.Ceiling, escaped...))
			}))
		}
	}
}

func (c *ceilingReview) checkNetwork(b *build, t *liveTool) {
	if !c.BindsHosts || !t.can.Sandboxed {
		return
	}
	address := b.settingAddress(t, "network")
	if t.can.Exec.Network {
		b.reportShare(share{tool: t, cause: address, describe: func(g group) wording {
			return wording{
				message: fmt.Sprintf("%s %s network = true, and so can reach hosts %s.", g.subject(), g.agree("has", "have"), c.outsideHosts()),
				fix:     "In place of true, list the hosts that the command needs. A list needs a named sandbox.",
			}
		}})
		return
	}
	isListed := func(host string) bool { return policy.HostsCover(c.Hosts, host) }
	if over := slices.DeleteFunc(slices.Clone(t.can.Exec.Hosts), isListed); len(over) > 0 {
		c.reportHosts(b, t, address, over...)
	}
}

// checkEndpoint needs to look only at the URL, since the server follows no redirect.
func (c *ceilingReview) checkEndpoint(b *build, t *liveTool) {
	if !c.BindsHosts {
		return
	}
	endpoint, _ := url.Parse(t.can.Upstream.URL) // The policy is valid.
	defaultPort := "443"
	if endpoint.Scheme == "http" {
		defaultPort = "80"
	}
	host := net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), defaultPort))
	if !policy.HostsCover(c.Hosts, host) {
		c.reportHosts(b, t, t.upstreamAddress()+".http.url", host)
	}
}

func (c *ceilingReview) reportHosts(b *build, t *liveTool, address string, hosts ...string) {
	b.reportShare(share{tool: t, cause: address, variant: fmt.Sprint(hosts), describe: func(g group) wording {
		return wording{message: fmt.Sprintf("%s can reach %s, %s.", g.subject(), named("host", hosts), c.outsideHosts())}
	}})
}

func (c *ceilingReview) outsideHosts() string {
	return fmt.Sprintf("beyond %s: [%s]", cite(c.Ceiling, "hosts"), quotedList(c.Hosts))
}
