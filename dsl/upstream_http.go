package dsl

import (
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// endpointBlock is the http block of an upstream. It has nothing in common with the top-level one.
var endpointBlock = &blockType{
	name: "http",
	help: "Reaches the server over Streamable HTTP.",
}

var (
	endpointURL = endpointBlock.text("url",
		"The endpoint: `https`, or `http` on loopback, with no user or fragment. It is stored in the lock with its query, so put no key in it. Required.")
	endpointToken = endpointBlock.secret("token", "Sent as a bearer token.")
)

// decodeEndpoint returns the URL, and the name of the secret that is the token.
func decodeEndpoint(b *body) (endpoint, token string) {
	b.require(endpointURL, `"https://mcp.example.com/mcp"`)
	return endpointURL.readChecked(b, endpointProblem), endpointToken.read(b)
}

func endpointProblem(text string) string {
	const advice = `Write a URL with no fragment, as in "https://mcp.example.com/mcp".`
	isUnprintable := func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }
	parsed, err := url.Parse(text)
	switch {
	case err != nil || strings.ContainsAny(text, `#"\`):
		return advice
	case parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Hostname() == "":
		return advice
	case parsed.User != nil:
		return "The URL is stored in the lock and in the server, so it cannot hold a user or a password. Use token = secret.NAME."
	case strings.ContainsFunc(text+parsed.Host, isUnprintable):
		return "Write it in ASCII with no space: the host in its xn-- form, and the rest with percent escapes."
	case strings.Contains(parsed.Host, "*") || !isPortOrEmpty(parsed.Port()):
		return "Name one host, with a port from 1 to 65535 if it needs one."
	case parsed.Scheme == "http" && !policy.IsLoopback(parsed.Hostname()):
		return "Calls and the token would cross the network in the clear, so it must be https, or on loopback."
	}
	return ""
}

func isPortOrEmpty(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return text == "" || err == nil && port > 0
}

// isRemote reports whether the URL of an upstream, which is empty for a child, leads to another machine.
func isRemote(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	return endpoint != "" && err == nil && !policy.IsLoopback(parsed.Hostname())
}
