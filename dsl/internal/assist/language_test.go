package assist_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/fencegen/fencegen/dsl"
)

var link = regexp.MustCompile(`\[([^\[\]]+)\]\([^):]+\)`)

// eachBlock calls visit with each type of block, and the text that opens the blocks around it.
func eachBlock(around string, blocks []dsl.Block, visit func(around string, block dsl.Block)) {
	for _, block := range blocks {
		visit(around, block)
		eachBlock(around+headerOf(block), block.Blocks, visit)
	}
}

func headerOf(block dsl.Block) string {
	if block.Label == "" {
		return block.Name + " {\n"
	}
	return block.Name + " \"x\" {\n"
}

// checkWord checks that a block or an attribute is offered after some text, with a good snippet, and that it has its help.
func checkWord(t *testing.T, before, label, written, help string) {
	t.Helper()
	p := at(t, before+mark)
	if !slices.Contains(p.labels(), label) {
		t.Fatalf("%s is not offered after:\n%s", label, before)
	}
	for _, item := range p.Complete(p.file, p.offset) {
		// The line of the last place is left with only its indentation.
		text := strings.ReplaceAll(inserted(item), "\n  \n", "\n") + "\n"
		if _, problems := hclsyntax.ParseConfig([]byte(text), "", hcl.InitialPos); problems.HasErrors() {
			t.Errorf("the snippet %q is not valid: %v", item.Snippet, problems)
		}
		if formatted := string(hclwrite.Format([]byte(text))); formatted != text {
			t.Errorf("the snippet %q is not formatted: want %q", item.Snippet, formatted)
		}
	}
	got := at(t, before+mark+written).hover()
	if !strings.Contains(got, link.ReplaceAllString(help, "$1")) || link.MatchString(got) {
		t.Errorf("the hover of %s lacks its help, or has a relative link:\n%s", label, got)
	}
}

func TestEveryBlockAndAttributeIsOfferedAndDescribed(t *testing.T) {
	eachBlock("", slices.Concat(dsl.Describe().Blocks, dsl.DescribeCeiling()), func(around string, block dsl.Block) {
		checkWord(t, around, labelsOf(block)[0], headerOf(block), block.Help)
		for _, attribute := range block.Attributes {
			checkWord(t, around+headerOf(block), attribute.Name, attribute.Name+" = ", attribute.Help)
		}
	})
}

func labelsOf(block dsl.Block) []string {
	if len(block.LabelChoices) == 0 {
		return []string{block.Name}
	}
	var labels []string
	for _, choice := range block.LabelChoices {
		labels = append(labels, block.Name+` "`+choice+`"`)
	}
	return labels
}

func TestEveryReferenceAttributeOffersItsKindFirst(t *testing.T) {
	eachBlock("", dsl.Describe().Blocks, func(around string, block dsl.Block) {
		for _, attribute := range block.Attributes {
			if attribute.RefersTo == "" {
				continue
			}
			got := at(t, around+headerOf(block)+attribute.Name+" = ‸\n-- a.hcl --\n"+attribute.RefersTo+" \"first\" {}\n").labels()
			// The block around the cursor may be of that kind too.
			got = slices.DeleteFunc(got, func(label string) bool { return label == attribute.RefersTo+".x" })
			if len(got) == 0 || got[0] != attribute.RefersTo+".first" {
				t.Errorf("%s.%s: got %q", block.Name, attribute.Name, got)
			}
		}
	})
}

func TestEveryFunctionIsDescribed(t *testing.T) {
	for _, name := range dsl.Describe().Functions {
		if got := at(t, "locals { a = ‸"+name+"() }").hover(); !strings.HasSuffix(got, ".") {
			t.Errorf("%s needs a sentence in functions.go, got %q", name, got)
		}
	}
}

func TestAPolicyCanBeWrittenFromCompletions(t *testing.T) {
	text := ""
	// Each step puts the cursor into the text so far, and takes a completion.
	for _, step := range []struct{ old, withCursor, label string }{
		{withCursor: "‸", label: "server"},
		{withCursor: "‸\n", label: "root"},
		{old: `path = ""`, withCursor: "path = \"/srv\"\n  ‸", label: "deny"},
		{old: "deny = []", withCursor: "deny = ‸", label: "preset.secrets"},
		{withCursor: "‸\n", label: "mode"},
		{old: "{\n  \n", withCursor: "{\n  ‸\n", label: "write"},
		{old: "write = []", withCursor: "write = [‸]", label: "root.name"},
		{withCursor: "‸\n", label: "mode"},
		{old: `mode "name"`, withCursor: `mode "‸"`, label: "readonly"},
		{withCursor: "‸\n", label: "tool"},
		{old: `tool "name"`, withCursor: `tool "‸"`, label: "write_file"},
	} {
		text = at(t, strings.Replace(text, step.old, step.withCursor, 1)).accept(t, step.label)
	}
	built := at(t, text+mark).compiled(t).Config.Builds[0].Policy
	if !built.EverLive(built.Tool("write_file")) {
		t.Errorf("write_file is never live in:\n%s", text)
	}
}
