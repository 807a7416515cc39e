package docs

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencegen/fencegen/dsl"
)

var update = flag.Bool("update", false, "rewrite the tables of language.md from the declarations in package dsl")

// markedTable matches a comment that names a type of block, and the table after it if there is one yet.
var markedTable = regexp.MustCompile(`(?m)^<!-- generated table: ([\w.]+) -->\n(?:\n(?:\|.*\n)+)?`)

func TestTablesMatchTheDeclarations(t *testing.T) {
	language := dsl.Describe()
	tables := map[string]string{"policy": blocksTable(language.Blocks)}
	addAttributeTables(tables, "", language.Blocks)

	page := pages(t)["language.md"]
	want := markedTable.ReplaceAllStringFunc(page, func(old string) string {
		name := markedTable.FindStringSubmatch(old)[1]
		table, ok := tables[name]
		if !ok {
			t.Fatalf("language.md has a table of %s twice, or no such block has attributes", name)
		}
		delete(tables, name)
		return mark(name) + "\n\n" + table
	})
	for name := range tables {
		t.Errorf("add this line to language.md where the table belongs, and run with -update:\n%s", mark(name))
	}
	if *update {
		must(t, os.WriteFile("language.md", []byte(want), 0o600))
	} else if diff := cmp.Diff(page, want); diff != "" {
		t.Errorf("language.md is stale. Edit the declarations in package dsl, not the tables, and run: go test ./docs -update\n%s", diff)
	}
}

func TestEveryFunctionAndPresetIsNamed(t *testing.T) {
	language := dsl.Describe()
	names := language.Functions
	for preset := range language.Presets {
		names = append(names, "preset."+preset)
	}
	page := pages(t)["language.md"]
	for _, name := range names {
		if !strings.Contains(page, code(name)) {
			t.Errorf("language.md does not name %s", name)
		}
	}
}

func mark(name string) string { return "<!-- generated table: " + name + " -->" }

// addAttributeTables adds a table for each of the blocks that has attributes, and for those inside them.
// A block that may stand in two places has one table. One that only shares its name with another is named
// after the block around it too, as in "upstream.http".
func addAttributeTables(tables map[string]string, outer string, blocks []dsl.Block) {
	for _, block := range blocks {
		name := block.Name
		table := attributesTable(block)
		if other, taken := tables[name]; taken && other != table {
			name = outer + "." + name
		}
		if len(block.Attributes) > 0 {
			tables[name] = table
		}
	}
	for _, block := range blocks {
		addAttributeTables(tables, block.Name, block.Blocks)
	}
}

func blocksTable(blocks []dsl.Block) string {
	table := row("Block", "How many", "Meaning") + "|---|---|---|\n"
	for _, block := range blocks {
		howMany := "one"
		if block.Repeats {
			howMany = "several"
		}
		table += row(header(block), howMany, block.Help)
	}
	return table
}

func attributesTable(block dsl.Block) string {
	table := row("In "+code(block.Name), "Type", "Default", "Meaning") + "|---|---|---|---|\n"
	for _, a := range block.Attributes {
		table += row(code(a.Name), typeOf(a), code(a.Default), a.Help)
	}
	for _, inner := range block.Blocks {
		kind := "block"
		if inner.Repeats {
			kind = "blocks"
		}
		table += row(header(inner), kind, "", inner.Help)
	}
	return table
}

// header shows how a block starts, as in `root "name"`.
func header(block dsl.Block) string {
	if block.Label == "" {
		return code(block.Name)
	}
	labels := block.LabelChoices
	if len(labels) == 0 {
		labels = []string{block.Label}
	}
	var headers []string
	for _, label := range labels {
		headers = append(headers, code(fmt.Sprintf("%s %q", block.Name, label)))
	}
	return strings.Join(headers, ", ")
}

func typeOf(a dsl.Attribute) string {
	text := string(a.Type)
	if a.Type == dsl.ValueReference {
		text = a.RefersTo
	}
	if len(a.Choices) > 0 {
		var choices []string
		for _, choice := range a.Choices {
			if a.Type == dsl.ValueString {
				choice = `"` + choice + `"`
			}
			choices = append(choices, code(choice))
		}
		text = strings.Join(choices, ", ")
	}
	if a.List {
		text = "list of " + text
	}
	if a.Alternative != "" {
		text += " or " + a.Alternative
	}
	if a.Min != "" {
		text += fmt.Sprintf(", %s to %s", strings.Trim(a.Min, `"`), strings.Trim(a.Max, `"`))
	}
	return text
}

func row(cells ...string) string {
	line := "|"
	for _, cell := range cells {
		line += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
	}
	return line + "\n"
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
