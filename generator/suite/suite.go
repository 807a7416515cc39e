// Package suite works out the tables of a build's generated tests.
//
// What an escape must give is written down here. The policy's own judgement of
// the text only drops the rows that do not apply, such as a ".." that stays inside
// an outer root, and names the reason where another check comes first.
package suite

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Suite is the generated tests of one build. Its types mirror those of fencetest, which only tests may import.
type Suite struct {
	Files                                                   []File
	Stubs, Escapes, Ordinary, Patterns, Arguments, Declared []Table
}

// File is a fencetest.File.
type File struct {
	Path, Link string
	Canary     bool
}

// Table is a fencetest.Table.
type Table struct {
	Mode      string
	AllowExec bool
	Tool      string
	Rows      []Row
}

// Row is a fencetest.Row.
type Row struct {
	Name, Want string
	Args       policy.JSON
	Dry, Stub  bool
}

type planner struct {
	Suite
	policy *policy.Policy
	layout *policy.Layout
	// nowhere fills in the placeholders for a judgement of the text.
	nowhere *strings.Replacer
	planted map[string]bool
	// kinds has the type of all that exists before each row, by its path at policy.Nowhere. A link counts as a file.
	kinds map[string]fs.FileMode
	// witnesses are by root.
	witnesses map[string][]witness
}

// Plan returns the suite of a build.
func Plan(build *dsl.Build) (*Suite, error) {
	p := &planner{policy: build.Policy, planted: map[string]bool{}, kinds: map[string]fs.FileMode{}, witnesses: map[string][]witness{}}
	var err error
	if p.layout, err = p.policy.Layout(policy.Nowhere); err != nil {
		return nil, err
	}
	pairs := []string{"<outside>", "/(outside)"}
	for i := range p.policy.Roots {
		root := &p.policy.Roots[i]
		pairs = append(pairs, folderOf(root), strings.Trim(string(sample.String(policy.Nowhere.Expand(root.Path))), `"`))
		p.witnesses[root.Name] = witnessesOf(root)
	}
	p.nowhere = strings.NewReplacer(pairs...)
	p.plantRoots()
	p.planStubs()
	for i := range p.policy.Modes {
		p.planPaths(policy.Grant{Mode: &p.policy.Modes[i], AllowExec: true})
	}
	p.planArguments()
	p.planDeclared(build.Tests)
	return &p.Suite, nil
}

// subject is a tool under a grant: what one table is about.
type subject struct {
	*planner
	tool  *policy.Tool
	grant policy.Grant
}

func (p *planner) subjects(grant policy.Grant) []subject {
	subjects := make([]subject, len(p.policy.Tools))
	for i := range p.policy.Tools {
		tool := &p.policy.Tools[i]
		subjects[i] = subject{p, tool, policy.Grant{Mode: grant.Mode, AllowExec: grant.AllowExec && tool.IsCommand()}}
	}
	return subjects
}

func (s subject) live() bool { return s.layout.Reach(s.tool, s.grant).Refused() == nil }

func (s subject) addTo(tables *[]Table, rows ...Row) {
	table := Table{Mode: s.grant.Mode.Name, AllowExec: s.grant.AllowExec, Tool: s.tool.Name, Rows: rows}
	switch last := len(*tables) - 1; {
	case len(rows) == 0:
	case last >= 0 && (*tables)[last].Mode == table.Mode && (*tables)[last].AllowExec == table.AllowExec && (*tables)[last].Tool == table.Tool:
		(*tables)[last].Rows = append((*tables)[last].Rows, rows...)
	default:
		*tables = append(*tables, table)
	}
}

// planStubs calls every tool in every way of starting the server, and with no MCP_MODE.
func (p *planner) planStubs() {
	for i := range p.policy.Modes {
		first := len(p.Stubs)
		for _, allowExec := range []bool{false, true} {
			for _, s := range p.subjects(policy.Grant{Mode: &p.policy.Modes[i], AllowExec: allowExec}) {
				if s.grant.AllowExec == allowExec {
					s.addTo(&p.Stubs, s.plainCalls()...)
				}
			}
		}
		if p.policy.Modes[i].Name == p.policy.DefaultMode {
			for _, table := range p.Stubs[first:] {
				table.Mode = ""
				p.Stubs = append(p.Stubs, table)
			}
		}
	}
}

func (s subject) plainCalls() []Row {
	var rows []Row
	for _, call := range sample.Calls(s.tool) {
		row := Row{Name: label(call, "live"), Args: call.Args("", s.harmlessPaths()), Dry: true}
		if row.Want, _ = s.judge(row.Args); !s.live() {
			row.Name, row.Stub, row.Dry = label(call, "stub"), true, false
		}
		if !s.live() && s.tool.Unlisted {
			row.Want, row.Stub = "unlisted", false
		}
		rows = append(rows, row)
	}
	return rows
}

func label(slot sample.Slot, name string) string {
	return strings.Join(slices.DeleteFunc([]string{slot.Action, slot.Name, name}, func(part string) bool { return part == "" }), ": ")
}

// planDeclared adds the policy's test blocks. Their absolute paths move with the roots.
func (p *planner) planDeclared(tests []dsl.Test) {
	for _, test := range tests {
		s := subject{p, p.policy.Tool(test.Tool), policy.Grant{Mode: p.policy.Mode(test.Mode), AllowExec: test.AllowExec}}
		row := Row{Name: test.Name, Want: string(test.Expect), Args: test.Args, Dry: true}
		if test.Reason != "" {
			row.Want = string(test.Reason)
		}
		if reason, refused := s.judge(row.Args); refused && !s.live() && s.tool.Unlisted && (row.Want == reason || row.Want == string(dsl.Refused)) {
			row.Want = "unlisted"
		}
		var reproducible bool
		if row.Args, reproducible = s.asTested(row.Args); !reproducible {
			continue
		}
		if arguments, _ := s.tool.ParseArguments([]byte(row.Args)); arguments != nil {
			for _, path := range arguments.Paths {
				mounted := slices.ContainsFunc(p.policy.Roots, func(r policy.Root) bool { return r.Mount != "" && strings.HasPrefix(path.Text+"/", r.Mount+"/") })
				if moved := sample.String("<top>" + path.Text); strings.HasPrefix(path.Text, "/") && !mounted && sample.Accepts(path.Param, moved) {
					row.Args = policy.JSON(strings.ReplaceAll(string(row.Args), string(sample.String(path.Text)), string(moved)))
				}
			}
		}
		s.addTo(&p.Declared, row)
	}
}
