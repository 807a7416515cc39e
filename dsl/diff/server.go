package diff

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

func (c *comparison) compareServer() {
	old, now := c.old, c.now
	c.text("server.version", "the server's version", old.Version, now.Version)
	c.text("server.instructions", "the text of the server's instructions", old.Instructions, now.Instructions)
	c.compareIgnoredArguments()
	bound(c, "limits.max_request", "the largest request", old.Limits.MaxRequest, now.Limits.MaxRequest, policy.Size.String)
	bound(c, "limits.concurrency", "the number of calls at once", old.Limits.Concurrency, now.Limits.Concurrency, strconv.Itoa)
	c.right("audit", "calls are", old.Audit == nil, now.Audit == nil, "no longer logged", "now logged")
	if old.Audit != nil && now.Audit != nil && describeLog(old.Audit) != describeLog(now.Audit) {
		c.wider("audit.path", "the audit log moves from %s to %s", describeLog(old.Audit), describeLog(now.Audit))
	}
	switch {
	case old.HTTP != nil && now.HTTP != nil:
		c.compareHTTP(old.HTTP, now.HTTP)
	case now.HTTP != nil:
		c.wider("http", "the server can now be reached over HTTP, at %q, with %s", now.HTTP.Listen, describeAuth(now.HTTP))
	case old.HTTP != nil:
		c.narrower("http", "the server can no longer be reached over HTTP")
	}
}

// compareIgnoredArguments counts a further key as wider, since a call that has it was refused. All tools of a build ignore the same keys.
func (c *comparison) compareIgnoredArguments() {
	if len(c.old.Tools) > 0 && len(c.now.Tools) > 0 {
		c.rights("server.ignore_arguments", "the server", c.old.Tools[0].IgnoreArguments, c.now.Tools[0].IgnoreArguments,
			"now accepts and drops the argument", "no longer accepts and drops the argument")
	}
}

func describeLog(a *policy.Audit) string {
	if a.Path == "" {
		return "stderr"
	}
	return strconv.Quote(canonical(a.Path))
}

func (c *comparison) compareHTTP(old, now *policy.HTTP) {
	if old.Listen != now.Listen {
		kind := Wider
		if listensLocally(now.Listen) && !listensLocally(old.Listen) {
			kind = Narrower
		}
		c.add(kind, "http.listen", "the server listens on %q, not %q", now.Listen, old.Listen)
	}
	c.rights("http.public_url", "the server", strings.Fields(old.PublicURL), strings.Fields(now.PublicURL), "now answers as", "no longer answers as")
	c.rights("http.allowed_origins", "the server", old.AllowedOrigins, now.AllowedOrigins, "now takes calls from pages at", "no longer takes calls from pages at")
	if describeAuth(old) != describeAuth(now) {
		kind, at := Wider, "http.token_env"
		if old.TokenEnv == "" && old.OIDC == nil {
			kind = Narrower
		}
		if now.OIDC != nil {
			at = "http.oidc"
		}
		c.add(kind, at, "callers now get in with %s, where they did with %s", describeAuth(now), describeAuth(old))
	}
}

func describeAuth(h *policy.HTTP) string {
	switch {
	case h.OIDC != nil:
		return fmt.Sprintf("a token from %q for %q", h.OIDC.Issuer, h.OIDC.Audience)
	case h.TokenEnv != "":
		return "the token in " + h.TokenEnv
	}
	return "no token"
}

func listensLocally(listen string) bool {
	host, _, _ := net.SplitHostPort(listen)
	return policy.IsLoopback(host)
}

// compareTests reports each call that a test no longer holds back. A test is known by its call, not its name.
func (c *comparison) compareTests() {
	type call struct {
		tool, mode string
		args       policy.JSON
		allowExec  bool
		expect     dsl.Verdict
	}
	// A test that names no mode follows the default, so it is the same test in either.
	calls := func(s side, t dsl.Test) [2]call {
		named := call{t.Tool, strings.ToLower(t.Mode), t.Args, t.AllowExec, t.Expect}
		byDefault := named
		if t.Mode == s.DefaultMode {
			byDefault.mode = ""
		}
		return [2]call{named, byDefault}
	}
	held := map[call]bool{}
	for _, test := range c.now.build.Tests {
		for _, key := range calls(c.now, test) {
			if held[key] = true; key.expect == dsl.Refused {
				key.expect = dsl.Asks
				held[key] = true
			}
		}
	}
	for _, test := range c.old.build.Tests {
		keys, tool, mode := calls(c.old, test), c.now.tools[test.Tool], c.now.Mode(test.Mode)
		if test.Expect == dsl.Allowed || held[keys[0]] || held[keys[1]] || tool == nil || mode == nil {
			continue
		}
		c.wider("test."+test.Name, "test %q no longer expects %q of its call to %s", test.Name, test.Expect, test.Tool).
			show(lead{tool: tool, mode: mode, args: test.Args})
	}
}
