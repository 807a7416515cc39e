package lint

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

const ceilingDraws = 3000

func TestNoPolicyThatPassesACeilingIsOverIt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the oracle compares paths with slashes")
	}
	var passed, failed, seenOver, overByURI int
	for seed := range uint64(ceilingDraws) {
		d := dice{rand.New(rand.NewPCG(seed, 17))}
		drawn := d.ceiling()
		source := d.policy(drawn)
		ceiling, err := dsl.ParseCeiling([]dsl.Source{{Name: "top.hcl", Data: []byte(drawn.text())}})
		if err != nil {
			continue // It binds nothing.
		}
		config := parseIfValid(t, source)
		if config == nil {
			continue
		}
		over := ""
		for _, build := range config.Builds {
			if over == "" {
				over = findOver(drawn, build.Policy)
			}
		}
		if len(overCeiling(checkUnder(t, config, ceiling))) > 0 {
			failed++
			if over != "" {
				seenOver++
			}
			if strings.Contains(over, ":///") {
				overByURI++
			}
			continue
		}
		passed++
		if over != "" {
			t.Fatalf("seed %d passes, and allows: %s\n%s\n%s", seed, over, drawn.text(), source)
		}
	}
	t.Logf("%d passed; %d failed, and the oracle saw %d of those to be over, %d only by a URI", passed, failed, seenOver, overByURI)
	// These keep the test from passing because the check refuses everything, or because the oracle sees nothing.
	if passed < ceilingDraws/5 || failed < ceilingDraws/5 || seenOver < failed*9/10 || overByURI < ceilingDraws/100 {
		t.Error("the draws say too little")
	}
}

// parseIfValid returns nil for a policy whose parts contradict each other, as random ones may.
func parseIfValid(t *testing.T, source string) *dsl.Config {
	t.Helper()
	if strings.Contains(source, `upstream "`) {
		if _, err := dsl.ParseUnlocked([]dsl.Source{{Name: "policy.hcl", Data: []byte(source)}}); err != nil {
			return nil
		}
	}
	config, _ := dsl.Parse(withLock(t, "policy.hcl", source))
	return config
}
