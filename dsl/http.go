package dsl

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	httpSchema = schema("enabled listen public_url allowed_origins token_env", "oidc")
	oidcSchema = schema("issuer audience", "")
)

func (d *decoder) decodeHTTP() {
	b, declared := d.single("http", httpSchema)
	if !declared || !b.flag("enabled", true) {
		// Its values may make sense only where it is enabled, but its names must be right everywhere.
		b.child("oidc", oidcSchema)
		return
	}
	http := &policy.HTTP{
		Listen:         cmp.Or(b.checked("listen", addressProblem), "127.0.0.1:8080"),
		PublicURL:      b.checked("public_url", siteProblem),
		AllowedOrigins: b.texts("allowed_origins", `"https://app.example.com"`, originProblem),
		TokenEnv:       b.checked("token_env", variableProblem),
	}
	if oidc := b.child("oidc", oidcSchema); oidc != nil {
		oidc.require("issuer", `"https://login.example.com"`)
		oidc.require("audience", `"https://mcp.example.com/mcp"`)
		b.forbid("With an oidc block, tokens come from the issuer.", "token_env")
		http.OIDC = &policy.OIDC{Issuer: oidc.checked("issuer", issuerProblem), Audience: oidc.checked("audience", emptyProblem)}
	}
	if host, _, _ := net.SplitHostPort(http.Listen); http.OIDC == nil && !b.has("token_env") {
		if !policy.IsLoopback(host) {
			b.invalid("listen", "Anyone who reaches that address could use the tools. Listen on 127.0.0.1, or add token_env or an oidc block.")
		}
		if public, _ := url.Parse(http.PublicURL); http.PublicURL != "" && !policy.IsLoopback(public.Hostname()) {
			b.invalid("public_url", "Anyone who reaches that address could use the tools. Add token_env or an oidc block.")
		}
	}
	d.policy.HTTP = http
}

func emptyProblem(text string) string {
	if strings.TrimSpace(text) == "" {
		return "It cannot be empty."
	}
	return ""
}

func addressProblem(address string) string {
	_, port, err := net.SplitHostPort(address)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return `Write a host and a port, as in "127.0.0.1:8080".`
	}
	return ""
}

func urlProblem(text string) string {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Hostname() == "" || parsed.User != nil || strings.ContainsAny(text, "?#\" \\") {
		return `Write a URL with no user, query or fragment, as in "https://mcp.example.com".`
	}
	return ""
}

// siteProblem judges a URL whose host is compared with the headers of a request.
func siteProblem(text string) string {
	parsed, _ := url.Parse(text)
	switch problem := urlProblem(text); {
	case problem != "":
		return problem
	case strings.Contains(text, "*"):
		return `Write one URL with no wildcard, as in "https://mcp.example.com".`
	case strings.ContainsFunc(parsed.Host, func(r rune) bool { return r > unicode.MaxASCII }):
		return "Write the host in its ASCII (xn--) form, which is what clients send."
	}
	return ""
}

func originProblem(text string) string {
	if parsed, _ := url.Parse(text); urlProblem(text) != "" || parsed.Path != "" || strings.Contains(text, "*") {
		return `An origin is a scheme and a host, with no path or wildcard, as in "https://app.example.com".`
	}
	return siteProblem(text)
}

func issuerProblem(text string) string {
	if parsed, _ := url.Parse(text); urlProblem(text) == "" && parsed.Scheme == "http" && !policy.IsLoopback(parsed.Hostname()) {
		return "Signing keys are fetched from the issuer, so it must be https, or on loopback."
	}
	return urlProblem(text)
}

// checkIdentity reports an attribute that needs to know callers apart, where HTTP cannot tell.
func (b *body) checkIdentity(name string) {
	if http := b.policy.HTTP; http != nil && http.OIDC == nil {
		b.invalid(name, "Over HTTP only an OIDC token says who the caller is. Add an oidc block to the http block.")
	}
}
