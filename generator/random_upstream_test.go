package generator

import (
	"fmt"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	randomUpstreamURL = "https://mcp.example.com/mcp?a=time.Hour"
	// oddLockedText is awkward in Go source, and needs no escape in JSON.
	oddLockedText = "`ticks` */ time.Hour {{.}} 日本語"
)

// withLock returns a random policy's text with the lock that fits any of its upstreams.
func withLock(text string) []dsl.Source {
	tools := []lock.Tool{{Definition: policy.Definition{
		Name:        "their.tool",
		Title:       oddLockedText,
		Description: "one\n//go:build ignore\n\"" + oddLockedText,
		InputSchema: `{"type":"object","required":["owner"],"properties":{"owner":{"type":"string"},"limit":{"type":"integer"},` +
			`"any thing":{"anyOf":[{"type":"string"},{"type":"number"}],"description":"` + oddLockedText + `"}}}`,
		OutputSchema: `{"type":"object"}`,
	}}}
	locked := lock.File{Upstreams: []lock.Upstream{
		{Name: "child", Argv: []string{"server", "time.Hour"}, Protocol: "2025-11-25", Tools: tools},
		{Name: "remote", URL: randomUpstreamURL, Protocol: "2026-07-28", Tools: tools},
	}}
	return []dsl.Source{{Name: "policy.hcl", Data: []byte(text)}, {Name: lock.FileName, Data: locked.Encode()}}
}

func (w *policyWriter) writeUpstreams() {
	if !w.oneIn(3) {
		return
	}
	secret := w.pick(oddNames...)
	w.block("secret", secret, func() { w.set("env", `"API_TOKEN"`) })
	for _, name := range w.some([]string{"child", "remote"}, 2) {
		w.block("upstream", name, func() { w.writeUpstreamSource(name, "secret."+secret) })
		w.block("tool", "of_"+name, func() { w.writeUpstreamTool(name) })
	}
}

func (w *policyWriter) writeUpstreamSource(name, secret string) {
	if name == "remote" {
		w.block("http", "", func() {
			w.set("url", fmt.Sprintf("%q", randomUpstreamURL))
			w.set("token", secret, "null")
		})
		return
	}
	w.set("per_call", "true", "false")
	w.block("exec", "", func() {
		w.set("argv", `["server", "time.Hour"]`)
		w.set("env", "{ TOKEN = "+secret+" }", "null")
		w.set("sandbox", append([]string{"true", "false"}, w.sandboxes...)...)
	})
}

func (w *policyWriter) writeUpstreamTool(upstream string) {
	w.set("upstream", "upstream."+upstream)
	w.set("upstream_tool", `"their.tool"`)
	if w.oneIn(2) {
		w.block("param", "owner", func() { w.set("value", oddTexts...) })
	}
	w.block("param", "limit", func() {
		if !w.maybe("omit", "true") {
			w.set("max", "10")
		}
	})
	w.block("annotations", "", func() { w.set("read_only", "true") })
}
