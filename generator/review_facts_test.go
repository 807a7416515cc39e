package generator

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
)

// A reader who skips the lines that are marked for other environments must be left with just the facts of their own.
func TestMergingBuildsLosesAndAddsNothing(t *testing.T) {
	lists := []func(*buildReview) factList{
		(*buildReview).serverFacts,
		(*buildReview).modeFacts,
		(*buildReview).rootFacts,
		(*buildReview).toolFacts,
		(*buildReview).gapFacts,
	}
	compared := 0
	for i := range uint64(100) {
		source := randomPolicy(rand.New(rand.NewPCG(1, i)))
		config, err := dsl.Parse([]dsl.Source{{Name: "policy.hcl", Data: []byte(source)}})
		if err != nil || len(config.Builds) < 2 {
			continue
		}
		compared++
		var reviews []*buildReview
		for _, build := range config.Builds {
			review, err := newBuildReview(config, build, nil)
			if err != nil {
				t.Fatal(err)
			}
			reviews = append(reviews, review)
		}
		for _, list := range lists {
			merged := mergeBuilds(reviews, list)
			for _, review := range reviews {
				want := flattenFacts(list(review))
				got := flattenMergedFacts(merged, review.environment)
				slices.Sort(want)
				slices.Sort(got)
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatalf("environment %s:\n%s\n%s", review.environment, diff, source)
				}
			}
		}
	}
	if compared < 20 {
		t.Errorf("only %d random policies have several builds", compared)
	}
}

// flattenFacts returns a line for each fact, which starts with the facts above it.
func flattenFacts(facts factList) []string {
	var lines []string
	for _, f := range facts {
		line := f.label + ": " + f.value
		lines = append(lines, line)
		for _, item := range flattenFacts(f.items) {
			lines = append(lines, line+" > "+item)
		}
	}
	return lines
}

// flattenMergedFacts is flattenFacts for the facts that hold in one environment.
func flattenMergedFacts(facts []mergedFact, environment string) []string {
	var lines []string
	for _, f := range facts {
		if len(f.onlyIn) > 0 && !slices.Contains(f.onlyIn, environment) {
			continue
		}
		line := f.label + ": " + f.value
		lines = append(lines, line)
		for _, item := range flattenMergedFacts(f.items, environment) {
			lines = append(lines, line+" > "+item)
		}
	}
	return lines
}
