package dsl

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// searchPolicy has the same locked tool twice. The rules go at %s, and must not reach the second tool.
const searchPolicy = `server "s" {}
root "work" {
  path = "/work"
  deny = [".env"]
}
mode "readonly" { exec = "on" }
upstream "reader" {
  roots = [root.work]
  exec { argv = ["server"] }
  param "owner" { value = "o" }
}
tool "search" {
  upstream = upstream.reader
  %s
  annotations { read_only = true }
}
tool "free" {
  upstream      = upstream.reader
  upstream_tool = "search"
  annotations { read_only = true }
}
`

// outcome returns what a call would send, without the fixed owner, or else the reason of its refusal.
func outcome(t *testing.T, config *Config, tool string, args policy.JSON) string {
	t.Helper()
	e, err := config.Explain(config.Builds[0], Nowhere, Test{Tool: tool, Args: args})
	if err != nil {
		t.Fatal(err)
	}
	if e.Refusal != nil {
		return string(e.Refusal.Reason)
	}
	sent := e.facts[slices.IndexFunc(e.facts, func(f fact) bool { return f.label == "Sends" })].text
	return strings.NewReplacer(`,"owner":"o"`, "", `"owner":"o",`, "", `"owner":"o"`, "").Replace(withSlashes(sent))
}

func TestRulesNarrowWhatIsSent(t *testing.T) {
	type calls = map[policy.JSON]string
	// A semicolon is a line break.
	for rules, want := range map[string]calls{
		``: {`{"count":101}`: "argument", `{"owner":"o"}`: "argument", `{"note":null}`: `{"note":null}`},

		`param "count" { value = 7 }`:      {`{}`: `{"count":7}`, `{"count":7}`: "argument"},
		`param "count" { omit = true }`:    {`{}`: `{}`, `{"count":7}`: "argument"},
		`param "count" { omit = false }`:   {`{"count":7}`: `{"count":7}`},
		`param "either" { value = 1.5 }`:   {`{}`: `{"either":1.5}`},
		`param "either" { default = "a" }`: {`{}`: `{"either":"a"}`, `{"either":2}`: `{"either":2}`},

		`param "count" { max = 30 }`:                     {`{}`: `{}`, `{"count":31}`: "argument", `{"count":0}`: "argument"},
		`param "count" { max = 29 }`:                     {`{}`: "argument", `{"count":null}`: "argument", `{"count":29}`: `{"count":29}`},
		`param "count" {;max = 29;default = 3;}`:         {`{}`: `{"count":3}`},
		`param "page" { max = 20 }`:                      {`{}`: "argument", `{"page":10}`: `{"page":10}`},
		`param "ratio" { min = 0.5 }`:                    {`{}`: `{}`, `{"ratio":0.4}`: "argument"},
		`param "flag" { optional = false }`:              {`{}`: "argument", `{"flag":true}`: `{"flag":true}`},
		`param "method" { enum = ["get"] }`:              {`{}`: "argument", `{"method":"list"}`: "argument"},
		`param "method" { not_pattern = "del" }`:         {`{}`: `{}`, `{"method":"delete"}`: "argument"},
		`param "tags" { pattern = "[a-z]" }`:             {`{"tags":["a","bc"]}`: "argument", `{"tags":["a"]}`: `{"tags":["a"]}`},
		`param "$odd.name" { max_length = 1 }`:           {`{"$odd.name":"ab"}`: "argument"},
		`param "note" { enum = ["a"] }`:                  {`{"note":"b"}`: "argument", `{"note":null}`: `{}`},
		`param "note" { description = "d" }`:             {`{"note":null}`: `{"note":null}`},
		`param "query" {;pattern = "x+";example = "x";}`: {`{"query":"y"}`: "argument"},

		`param "path" { type = path }`:                              {`{}`: `{"path":"/work"}`, `{"path":".env"}`: "path"},
		`param "path" {;type = path;optional = false;}`:             {`{}`: "argument"},
		`param "path" {;type = path;pattern = "[a-z]+";}`:           {`{}`: "argument", `{"path":"a"}`: `{"path":"/work/a"}`},
		`param "note" { type = path }`:                              {`{}`: `{}`, `{"note":"/etc"}`: "path"},
		`param "tags" { type = list(path) }`:                        {`{"tags":["a",".env"]}`: "path", `{"tags":["a"]}`: `{"tags":["/work/a"]}`},
		`param "edits" {;param "file" { type = path };}`:            {`{}`: `{}`, `{"edits":[{"file":".env"}]}`: "path"},
		`param "options" {;param "depth" { max = 5 };}`:             {`{}`: `{}`, `{"options":{"depth":6}}`: "argument"},
		`param "options" {;param "depth" { max = 4 };}`:             {`{}`: "argument", `{"options":{}}`: "argument"},
		`param "options" {;param "depth" {;max = 4;default = 1;};}`: {`{}`: "argument", `{"options":{}}`: `{"options":{"depth":1}}`},
	} {
		t.Run(rules, func(t *testing.T) {
			config := mustParseLocked(t, fmt.Sprintf(searchPolicy, strings.ReplaceAll(rules, ";", "\n")))
			for args, sent := range want {
				if got := outcome(t, config, "search", args); got != sent {
					t.Errorf("%s gives %s, want %s", args, got, sent)
				}
			}
			const free = `{"edits":[{"file":".env"}],"options":{"depth":9}}`
			if got := outcome(t, config, "free", free); got != free {
				t.Errorf("the other tool gives %s", got)
			}
			tool := config.Builds[0].Policy.Tool("search")
			for _, slot := range sample.Slots(tool) {
				item, _ := sample.Item(slot.Param)
				if _, refusal := tool.ParseArguments([]byte(slot.Args(item, nil))); refusal != nil {
					t.Errorf("the sample for %s: %v", slot.Name, refusal)
				}
			}
		})
	}
}

func TestPathLikeParamsAreFoundAtAnyDepth(t *testing.T) {
	definition := mustParseLocked(t, fmt.Sprintf(searchPolicy, "")).Builds[0].Policy.Tool("search").Upstream.Tool
	if got := PathLikeParams(definition); !slices.Equal(got, []string{"edits.file", "options.dir", "path"}) {
		t.Errorf("got %q", got)
	}
}

func TestALockedDefaultDoesNotEscapeTheRuleOfAField(t *testing.T) {
	const lock = `{"version":1,"upstreams":[{"name":"reader","protocol":"2025-11-25","source":{"argv":["server"]},"tools":{"search":{
		"inputSchema":{"type":"object","properties":{"owner":{},"jobs":%s}}}}}]}`
	const job = `"type":"object","properties":{"depth":{"type":"integer","default":5}}`
	const rule = "param \"jobs\" {\nparam \"depth\" {\nmax = 4\ndefault = 1\n}\n}"
	for schema, want := range map[string]string{
		`{` + job + `,"default":{}}`:                            `{"jobs":{"depth":1}}`,
		`{"type":"array","items":{` + job + `},"default":[{}]}`: `{"jobs":[{"depth":1}]}`,
		`{"type":"array","items":{` + job + `},"default":[]}`:   `{}`,
		`{"type":"array","items":{` + job + `}}`:                `{}`,
	} {
		config, err := parseLocked(fmt.Sprintf(searchPolicy, rule), fmt.Sprintf(lock, schema))
		if err != nil {
			t.Fatal(err)
		}
		if got := outcome(t, config, "search", `{}`); got != want {
			t.Errorf("%s sends %s, want %s", schema, got, want)
		}
	}
}
