package dsl

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/fencegen/fencegen/dsl/lock"
)

// FuzzLockedSchema parses a policy whose tool has any schema in the lock. A refusal must point into the policy, and hold
// nothing that a terminal would obey. A tool that is accepted must have a parameter for each of the schema's properties.
func FuzzLockedSchema(f *testing.F) {
	for _, pattern := range []string{"lock/testdata/*.lock.json", "testdata/errors/*.lock.json", "../examples/*/policy.lock.json"} {
		for _, text := range fixtures(f, pattern) {
			file, err := lock.Decode([]byte(text))
			if err != nil {
				f.Fatal(err)
			}
			for _, upstream := range file.Upstreams {
				for _, tool := range upstream.Tools {
					f.Add(string(tool.InputSchema))
				}
			}
		}
	}
	f.Add(`{"type":"object","properties":{"\u001b[2J":{"$ref":"#/\u001b[2J"}}}`)
	f.Add(`{"type":"object","properties":{"\u001b[2J":{"pattern":"(\u001b","minimum":"\u001b"}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		const before = `{"version":1,"upstreams":[{"name":"child","protocol":"2025-11-25","source":{"argv":["server"]},"tools":{"echo":{"inputSchema":`
		if !json.Valid([]byte(schema)) {
			return
		}
		config, err := parseLocked(echoPolicy, before+schema+"}}}]}")
		if err != nil {
			wantPlainProblems(t, err)
			return
		}
		var keywords, properties map[string]json.RawMessage
		if err := json.Unmarshal([]byte(schema), &keywords); err != nil {
			t.Fatal(err)
		}
		_ = json.Unmarshal(keywords["properties"], &properties) // a schema may have none
		for _, param := range config.Builds[0].Policy.Tool("echo").Params {
			delete(properties, param.Name)
		}
		if len(properties) > 0 {
			t.Errorf("the tool lacks the parameters %q", slices.Sorted(maps.Keys(properties)))
		}
	})
}

func wantPlainProblems(t *testing.T, err error) {
	invalid, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("an error with no position: %v", err)
	}
	for _, problem := range invalid.Problems {
		if problem.At.Filename != "policy.hcl" || strings.ContainsFunc(problem.Summary+problem.Detail, unicode.IsControl) {
			t.Errorf("a problem in %q is %q", problem.At.Filename, problem.Detail)
		}
	}
}
