package lint

// This file draws a ceiling and a policy, both as text. A policy mostly keeps its ceiling and slips in one or
// two places, since a policy that is over in many ways would hide a check that is missing.

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

var (
	drawnPatterns = []string{
		"*.pem", "a.*", "[ab].PEM", "k/", "f", "/f", "/d/f", "d/*", "**/d/g", "**/k/**", "/e", "!a.pem", "!/f", "!**/d/a.pem", "!d/", "!*/",
		"!**/d/**",
	}
	// drawnFolders are mostly inside drawnCeilingFolders, and several nest.
	drawnFolders        = []string{"/w", "/w", "/w", "/w/d", "/w/d", "/w/d/e", "/w/e", "/w/x/../y", "~/h", "~/h/d"}
	drawnOddFolders     = []string{"/w/K", "/wx", "/W", "/w/../x", "~/../h", "~/hh", ".", "..", "/home/u/h"}
	drawnCeilingFolders = []string{"/w", "~/h", "/opt"}
	drawnEntries        = []string{"/opt/a", "/opt/a", "/opt/b", "/opt/b", "/opt/a/b", "/opt/k", "/opt/d", "/opt/c.pem", "/optx", "/opt/$DIR", "cache"}
	drawnCeilingHosts   = []string{"*.a.example", "b.example", "b.example:22", "localhost:8080"}
	drawnHosts          = []string{"x.a.example", "*.x.a.example:443", "B.example", "b.example:22", "a.example", "*.b.example", "x.a.example:22"}
	drawnURLs           = []string{"https://x.a.example/mcp", "https://b.example", "http://localhost:8080", "https://b.example:444", "http://localhost", "https://c.example"}
)

// drawnCeiling is the oracle's own copy of a ceiling. A nil list is left out of the block.
type drawnCeiling struct{ deny, protect, folders, hosts, enforce []string }

func (c drawnCeiling) text() string {
	var lines []string
	add := func(name string, list []string) {
		if list != nil {
			lines = append(lines, name+" = "+hclList(list))
		}
	}
	add("deny", c.deny)
	add("protect", c.protect)
	add("roots_under", c.folders)
	add("hosts", c.hosts)
	add("enforce", c.enforce)
	return block("ceiling", strings.Join(lines, "; "))
}

func hclList(texts []string) string {
	return strings.ReplaceAll(fmt.Sprintf("%q", texts), `" "`, `", "`)
}

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) several(most int, choices []string) []string {
	var picked []string
	for range 1 + d.IntN(most) {
		picked = append(picked, d.pick(choices...))
	}
	return picked
}

// most returns each of the choices, but for one in four.
func (d dice) most(choices []string) []string {
	return slices.DeleteFunc(slices.Clone(choices), func(string) bool { return d.oneIn(4) })
}

func (d dice) ceiling() drawnCeiling {
	var c drawnCeiling
	if d.oneIn(20) {
		// Every other attribute refuses a command with no sandbox too, and so would hide this one.
		return drawnCeiling{enforce: []string{"no-sandbox"}}
	}
	if d.oneIn(2) {
		c.deny = d.several(3, drawnPatterns)
	}
	if d.oneIn(2) {
		c.protect = d.several(3, drawnPatterns)
	}
	if d.oneIn(3) {
		c.folders = drawnCeilingFolders
	}
	if d.oneIn(3) {
		c.hosts = d.most(drawnCeilingHosts)
	}
	return c
}

// near returns the list as it is, or with a slip.
func (d dice) near(list []string) []string {
	list = slices.Clone(list)
	switch d.IntN(8) {
	case 0, 1:
		return append(list, d.pick(drawnPatterns...))
	case 2:
		return d.most(list)
	case 3:
		return d.several(4, drawnPatterns)
	}
	return list
}

// varying returns a list of patterns as an expression, which may give the environments different ones.
func (d dice) varying(list []string) string {
	if d.oneIn(3) {
		return fmt.Sprintf(`environment.name == "prod" ? %s : %s`, hclList(d.near(list)), hclList(d.near(list)))
	}
	return hclList(d.near(list))
}

func (d dice) root(name, folder string, c drawnCeiling, mayBeInner bool) string {
	deny := c.deny
	protect := c.protect
	switch {
	case mayBeInner && d.oneIn(3):
		deny = nil
		protect = nil
	case d.oneIn(5):
		deny = slices.Concat(protect, deny)
		protect = nil
	}
	attributes := fmt.Sprintf("path = %q; deny = %s; protect = %s", folder, d.varying(deny), d.varying(protect))
	if d.oneIn(6) {
		attributes += fmt.Sprintf("; env = %q", strings.ToUpper(name))
	}
	return block(`root "`+name+`"`, attributes)
}

func (d dice) grants() string {
	var lines []string
	for _, attribute := range []string{"read_paths", "write_paths"} {
		if d.oneIn(4) {
			lines = append(lines, attribute+" = "+hclList(d.several(1, drawnEntries)))
		}
	}
	return strings.Join(lines, "; ")
}

func (d dice) network() string {
	return "network = " + d.pick("false", "false", "false", "true", hclList(d.several(1, drawnHosts)), hclList(d.several(2, drawnHosts)))
}

func (d dice) exec(roots []string) string {
	lines := []string{`argv = ["x"]`, "dir = " + d.pick(roots...)}
	if d.oneIn(2) {
		lines = append(lines, "writes = ["+strings.Join(d.most(roots), ", ")+"]")
	}
	switch d.IntN(8) {
	case 0:
		lines = append(lines, "sandbox = false # lint:allow no-sandbox trusted")
	case 1, 2, 3:
		lines = append(lines, d.grants(), "network = "+d.pick("false", "false", "true"))
	default:
		lines = append(lines, "sandbox = sandbox.box", d.grants(), d.pick("", "", d.network()))
	}
	return block("exec", strings.Join(lines, "; "))
}

// offers returns a resource for each root, and a prompt that attaches whatever its caller names.
func (d dice) offers(roots []string) string {
	source := block(`prompt "ask"`, `description = "Asks."; text = "Read it."; attach = [param.uri]; `+block(`param "uri"`, "type = string"))
	for _, root := range roots {
		glob := d.pick("**", "**", "**", "**/?*", "**/*.pem", "d/**")
		source += block(`resource "`+strings.TrimPrefix(root, "root.")+`"`, fmt.Sprintf("root = %s; glob = %q", root, glob))
	}
	return source
}

func (d dice) policy(c drawnCeiling) string {
	const changes = "modes = [mode.write]; annotations { read_only = false }"
	source := "server \"s\" {}\n"
	if d.oneIn(4) {
		source += "environment \"dev\" {}\nenvironment \"prod\" {}\n"
	}
	var roots, folders []string
	for _, name := range []string{"p", "q", "r"}[:1+d.IntN(3)] {
		folder := d.pick(drawnFolders...)
		switch {
		case d.oneIn(8):
			folder = d.pick(drawnOddFolders...)
		case len(folders) > 0 && d.oneIn(3):
			folder = folders[0] + "/d"
		}
		if !slices.Contains(folders, folder) {
			source += d.root(name, folder, c, len(roots) > 0)
			roots = append(roots, "root."+name)
			folders = append(folders, folder)
		}
	}
	source += block(`mode "readonly"`, "exec = "+d.pick(`"off"`, `"on"`))
	written := append(d.most(roots[1:]), d.pick(roots...))
	slices.Sort(written)
	source += block(`mode "write"`, "write = ["+strings.Join(slices.Compact(written), ", ")+"]; exec = "+d.pick(`"on"`, `"opt_in"`))
	source += block(`sandbox "box"`, d.network()+"; "+d.grants()+"; fallback = "+d.pick(`"refuse"`, `"read_only"`, `"read_only"`, `"basic"`))
	if d.oneIn(3) {
		source += d.offers(roots)
		if d.oneIn(2) {
			// With no tool, only the resource can show that a root is over.
			return source
		}
	}
	for _, builtin := range d.most([]string{"read_file", "write_file", "move_file"}) {
		source += block(`tool "`+builtin+`"`, "")
	}
	switch d.IntN(8) {
	case 0, 1, 2:
		source += block(`tool "c"`, `description = "Runs."; `+changes+"; "+d.exec(roots))
	case 3:
		source += block(`tool "run_command"`, changes+"; "+d.pick("", block("exec", "sandbox = sandbox.box")))
	case 4, 5:
		source += block(`upstream "up"`, "per_call = true; "+d.exec(roots)) + block(`tool "ping"`, "upstream = upstream.up; "+changes)
	case 6:
		source += block(`upstream "up"`, fmt.Sprintf("http { url = %q }", d.pick(drawnURLs...))) + relayed("ping", "")
	}
	return source
}
