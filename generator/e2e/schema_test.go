//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// compileInAjv reads a list of trials, and prints a line for each that Ajv, the
// validator of the TypeScript SDK, cannot compile or judges otherwise.
const compileInAjv = `
const Ajv = require("ajv/dist/2020");
const ajv = new Ajv({ strict: false });
for (const { schema, values } of JSON.parse(require("fs").readFileSync(0))) {
  try {
    const validate = ajv.compile(schema);
    for (const [value, valid] of Object.entries(values ?? {})) {
      if (validate({ value }) !== valid) throw new Error(JSON.stringify(value) + " should be " + valid);
    }
  } catch (error) {
    console.log(error.message, JSON.stringify(schema));
  }
}`

// schemaTrial is a published schema, and whether the server accepts each of some values.
type schemaTrial struct {
	Schema json.RawMessage `json:"schema"`
	Values map[string]bool `json:"values"`
}

func schemaOf(param policy.Param) json.RawMessage {
	param.Name = "value"
	tool := policy.Tool{Handler: &policy.Handler{}, Params: []policy.Param{param}}
	return tool.InputSchema()
}

func randomText(random *rand.Rand, most int, pieces []string) string {
	var text strings.Builder
	for range 1 + random.IntN(most) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

// randomPatterns returns valid RE2, made of the pieces that JavaScript may read otherwise.
func randomPatterns(random *rand.Rand, count int) []string {
	pieces := strings.Fields(`a z 0 é 😀 - - . , [ [ [^ ] ] ( (?: (?i) ) { } {1} {1,} {,1} {01} * + ? ^ $ | \w \d \b \- \] \. \_ \z \pL [:alpha:]`)
	patterns := []string{`[\w-.]+`, `[]a]`, `[^]a]`, `[^][a]`, `a{`, `a}`, `a]`, `^*a`}
	for len(patterns) < count {
		pattern := randomText(random, 7, pieces)
		if _, err := regexp.Compile(pattern); err == nil {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func TestEveryPublishedSchemaCompilesInAjv(t *testing.T) {
	t.Parallel()
	trials := []schemaTrial{{Schema: schemaOf(policy.Param{Enum: []policy.JSON{`"a"`, `"a"`}})}}
	for _, builtin := range policy.Builtins() {
		tool := policy.Tool{Builtin: builtin.Name}
		trials = append(trials, schemaTrial{Schema: tool.InputSchema()})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, pattern := range randomPatterns(random, 4000) {
		trial := schemaTrial{Schema: schemaOf(policy.Param{Pattern: pattern}), Values: map[string]bool{}}
		if !bytes.Contains(trial.Schema, []byte(`"pattern"`)) {
			continue
		}
		whole := regexp.MustCompile("^(?:" + pattern + ")$")
		for range 20 {
			value := randomText(random, 2, strings.Fields("a z 0 é 😀 - . , ] ^ {"))
			trial.Values[value] = whole.MatchString(value)
		}
		trials = append(trials, trial)
	}
	input, err := json.Marshal(trials)
	must(t, err)
	node := exec.CommandContext(t.Context(), "node", "-e", compileInAjv)
	node.Dir = nodeFolder(t)
	node.Stdin = bytes.NewReader(input)
	if printed, err := node.CombinedOutput(); err != nil || len(printed) > 0 {
		t.Errorf("%v\n%.3000s", err, printed)
	}
}

func TestOrdinaryPatternsArePublished(t *testing.T) {
	for _, pattern := range []string{`[\w.-]+`, `[a-z0-9-_]{1,63}`, `v\d+(?:\.\d+)*?`, `(main|[^/]+\/.+)`, `^[-a-zé]*$`} {
		if schema := schemaOf(policy.Param{Pattern: pattern}); !bytes.Contains(schema, []byte(`"pattern"`)) {
			t.Errorf("%s is left out of %s", pattern, schema)
		}
	}
}
