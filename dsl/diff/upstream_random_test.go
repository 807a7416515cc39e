package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/lock"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// These policies are written as HCL with a lock, and parsed. So their parameters are derived as a real policy's are.

// randomUpstreamPairs yields a valid policy with an upstream, and another that differs in one or two choices.
// A choice may belong to the policy or to its lock.
func randomUpstreamPairs(random *rand.Rand, yield func(before, after *dsl.Config, text string) bool) {
	const mutationsOfEach = 8
	for {
		g := &genes{random: random, values: map[string]int{}}
		oldText := g.upstreamPolicy()
		before, err := dsl.Parse(sourcesOf(oldText))
		if err != nil {
			continue
		}
		for range mutationsOfEach {
			mutant := &genes{random: random, values: maps.Clone(g.values)}
			for range oneOf(random, []int{1, 1, 2}) {
				mutant.values[oneOf(random, g.read)] += 1 + random.IntN(7)
			}
			newText := mutant.upstreamPolicy()
			if newText == oldText {
				continue
			}
			after, err := dsl.Parse(sourcesOf(newText))
			if err == nil && !yield(before, after, oldText+"\n=====\n"+newText) {
				return
			}
		}
	}
}

func (g *genes) upstreamPolicy() string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	line(`server "s" {}`)
	line("root \"p\" {\npath = \"/w\"\n%s\n}", pick(g, "deny", "", `deny = ["*.pem"]`))
	line(`root "q" { path = "/x" }`)
	line(`mode "readonly" { exec = %q }`, pick(g, "exec", "on", "on", "off"))
	line("mode \"o\" {\nexec = \"on\"\nwrite = [%s]\n}", pick(g, "write", "root.p", "root.p, root.q"))
	line(`sandbox "box" { memory = %q }`, pick(g, "memory", "1GiB", "2GiB"))
	line(`secret "a" { env = %q }`, pick(g, "secret.a", "A", "C"))
	line(`secret "b" { env = "B" }`)
	line("%s", pick(g, "secret.d", "", `secret "d" { env = "D" }`))

	entry := lock.Upstream{Name: "u", Protocol: pick(g, "protocol", "2025-11-25", "2026-07-28")}
	line(`upstream "u" {`)
	line("roots = [%s]", pick(g, "roots", "root.p", "root.p, root.q", "root.q, root.p"))
	if pick(g, "child", false, true) {
		entry.Argv = []string{"srv", pick(g, "argv", "-a", "-b")}
		perCall := pick(g, "per_call", false, true)
		line("per_call = %t\nexec {\nargv = [\"srv\", %q]", perCall, entry.Argv[1])
		line("%s", pick(g, "env", "", "env = { X = secret.a }", "env = { X = secret.b }"))
		line("%s", pick(g, "sandbox", "", "sandbox = sandbox.box", "sandbox = sandbox.box"))
		line("%s", pick(g, "network", "", "", "network = true"))
		if perCall {
			line("%s", pick(g, "writes", "", "writes = [root.p]"))
		}
	} else {
		entry.URL = pick(g, "url", "https://a.example.com/mcp", "https://b.example.com/mcp")
		line("http {\nurl = %q\n%s", entry.URL, pick(g, "token", "", "token = secret.a", "token = secret.b"))
	}
	line("}\n}")

	name := pick(g, "upstream_tool", "get", "put")
	readOnly := pick(g, "read_only", true, true, false)
	line("tool \"t\" {\nupstream = upstream.u\nupstream_tool = %q\nannotations { read_only = %t }", name, readOnly)
	line("modes = [%s]", pick(g, "modes", "mode.o", "mode.o, mode.readonly"))
	schema := map[string]any{"type": "object"}
	properties := map[string]any{}
	var required []string
	for _, param := range []string{"x", "y"} {
		if !pick(g, param+".locked", true, true, true, param == "x") {
			continue
		}
		var kind string
		properties[param], kind = g.schema(param, 1)
		isRequired := pick(g, param+".required", false, false, true)
		if isRequired {
			required = append(required, param)
		}
		if rule := g.rule(param, kind); rule != "" {
			line("param %q {\n%s\n}", param, rule)
		}
	}
	line("}")
	schema["properties"] = properties
	if required != nil {
		schema["required"] = required
	}
	if pick(g, "dependent", false, false, false, false, false, true) {
		schema["dependentRequired"] = map[string][]string{"x": {"y"}}
	}
	encoded, _ := json.Marshal(schema)
	entry.Tools = []lock.Tool{{Definition: policy.Definition{Name: name, InputSchema: policy.JSON(encoded)}}}
	file := lock.File{Upstreams: []lock.Upstream{entry}}
	return out.String() + "#lock\n" + strings.Join(strings.Fields(string(file.Encode())), "")
}

// rule returns the body of a param block, or "".
func (g *genes) rule(param, kind string) string {
	rules := []string{"", "", "", "omit = true"}
	switch kind {
	case "string":
		rules = append(rules, `value = "a"`, `value = "a"`, `enum = ["a"]`, `enum = ["a", "ab"]`, "type = path", "type = path", `default = "a"`, "optional = false")
	case "integer":
		rules = append(rules, "value = 2", "value = 9", "max = 2", "min = 2")
	case "number":
		rules = append(rules, "value = 0.5")
	}
	// It is read several times, so that more mutations fall on it.
	pick(g, param+".rule", rules...)
	pick(g, param+".rule", rules...)
	rule := pick(g, param+".rule", rules...)
	if rule == `value = "a"` {
		return pick(g, param+".value", rule, `value = "ab"`)
	}
	return rule
}

// schema returns a locked schema, and what it is for.
func (g *genes) schema(at string, depth int) (schema map[string]any, kind string) {
	kinds := []string{"string", "string", "string", "integer", "integer", "number"}
	if depth > 0 {
		kinds = append(kinds, "array", "object", "map", "anyOf", "oneOf", "not", "reference")
	}
	kind = pick(g, at+".kind", kinds...)
	schema = map[string]any{}
	// set gives the keyword one of the values, or leaves it out.
	set := func(keyword string, values ...any) {
		if value := pick(g, at+"."+keyword, slices.Concat(values, []any{nil, nil, nil, nil})...); value != nil {
			schema[keyword] = value
		}
	}
	inner := func(name string) map[string]any {
		part, _ := g.schema(at+"."+name, depth-1)
		return part
	}
	switch kind {
	case "string":
		schema["type"] = pick[any](g, at+".nullable", "string", "string", "string", []string{"string", "null"})
		set("enum", []string{"a", "ab"}, []string{"a", "ab", "f"})
		set("maxLength", 2, 3)
		set("pattern", "^a", "b$")
		set("default", "a", "ab")
	case "integer", "number":
		schema["type"] = kind
		set("minimum", 0, 2)
		set("exclusiveMaximum", 9, 10)
	case "array":
		schema["type"] = kind
		schema["items"] = inner("item")
		set("maxItems", 0, 1)
		set("uniqueItems", true, false)
	case "object", "map":
		schema["type"] = "object"
		fields := map[string]any{"k": inner("k")}
		if pick(g, at+".l", false, true) {
			fields["l"] = inner("l")
		}
		schema["properties"] = fields
		set("required", []string{"k"}, []string{"k", "l"})
		set("additionalProperties", false, true)
		if kind == "map" {
			schema["additionalProperties"] = inner("rest")
		}
	case "anyOf", "oneOf":
		branches := []any{inner("1"), inner("2"), map[string]any{"type": "null"}}
		schema[kind] = branches[:pick(g, at+".branches", 2, 3)]
	case "not":
		schema[kind] = inner("not")
	case "reference":
		// To tighten what the reference leads to loosens the whole.
		schema["properties"] = map[string]any{"d": inner("d")}
		schema["not"] = map[string]any{"$ref": "#/properties/" + at + "/properties/d"}
	}
	set("description", "one", "two")
	return schema, kind
}

var (
	randomStrings = []string{`"a"`, `"a"`, `"ab"`, `"ab"`, `"f"`, `"b"`, `"abb"`, `"a.pem"`, `"/x/f"`, `"/w/a"`, `"../a"`}
	randomNumbers = []string{"-1", "0", "2", "2", "9", "10", "0.5"}
)

// randomValue mostly has the type of the schema, and knows nothing else of it.
func randomValue(random *rand.Rand, schema map[string]any) string {
	part := func(value any) map[string]any {
		object, _ := value.(map[string]any)
		return object
	}
	kind := fmt.Sprint(schema["type"])
	switch {
	case random.IntN(15) == 0:
		return "null"
	case strings.Contains(kind, "string"):
		return oneOf(random, randomStrings)
	case kind == "integer" || kind == "number":
		return oneOf(random, randomNumbers)
	case kind == "array":
		item := randomValue(random, part(schema["items"]))
		return "[" + oneOf(random, []string{"", item, item, item + "," + item}) + "]"
	case kind == "object":
		var members []string
		for _, key := range []string{"k", "l", "x", "y"} {
			property := part(part(schema["properties"])[key])
			if property != nil && random.IntN(3) > 0 || property == nil && random.IntN(12) == 0 {
				members = append(members, fmt.Sprintf("%q:%s", key, randomValue(random, property)))
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	return oneOf(random, slices.Concat(randomStrings, randomNumbers))
}
