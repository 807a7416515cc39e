package toolschema

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// pick returns one of the texts.
func pick(random *rand.Rand, texts ...string) string { return texts[random.IntN(len(texts))] }

func randomPlainSchema(random *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(random, `{}`, `true`, `false`, `{"type":"string"}`, `{"type":"integer"}`)
	}
	inner := func() string { return randomPlainSchema(random, depth-1) }
	var keywords []string
	for _, keyword := range []string{
		`"type":` + pick(random, `"string"`, `"integer"`, `"number"`, `"boolean"`, `"null"`, `"array"`, `"object"`, `["null","array"]`),
		`"required":` + pick(random, `["a"]`, `["a","b"]`),
		`"properties":{"a":` + inner() + `}`,
		`"additionalProperties":` + inner(),
		`"items":` + inner(),
		pick(random, `"description":"a"`, `"minLength":2`, `"prefixItems":[{"type":"null"}]`, `"patternProperties":{"a":false}`),
	} {
		if random.IntN(3) == 0 {
			keywords = append(keywords, keyword)
		}
	}
	return "{" + strings.Join(keywords, ",") + "}"
}

func randomValue(random *rand.Rand, depth int) string {
	if depth == 0 || random.IntN(3) == 0 {
		return pick(random, `"a"`, `1`, `1.5`, `true`, `null`, `[]`, `{}`)
	}
	first := randomValue(random, depth-1)
	second := randomValue(random, depth-1)
	return pick(random, `[`+first+`,`+second+`]`, `{"a":`+first+`}`, `{"b":`+first+`}`, `{"a":`+first+`,"b":`+second+`}`)
}

func TestWhatIsPlainlyValidPassesTheValidator(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	accepted := 0
	for range 1000 {
		text := `{"type":"object","properties":{"x":` + randomPlainSchema(random, 2) + `}}`
		schema, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			value, err := Decode(`{"x":` + randomValue(random, 2) + `}`)
			if err != nil {
				t.Fatal(err)
			}
			if !isPlainlyValid(schema.Root, value) {
				continue
			}
			accepted++
			if err := schema.run(schema.Root, value); err != nil {
				t.Fatalf("%s was accepted for %s: %v", value, text, err)
			}
		}
	}
	if accepted < 2000 {
		t.Errorf("only %d values were accepted", accepted)
	}
}
