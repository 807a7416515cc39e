package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/fencegen/fencegen/generator"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// table is a list of what a build serves.
type table struct {
	header []string
	rows   [][]string
}

// printTables lists a build's tools, resources and prompts. It leaves out a table that has no row.
func printTables(out io.Writer, p *policy.Policy) error {
	columns := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, t := range []table{toolTable(p), resourceTable(p), promptTable(p)} {
		if len(t.rows) == 0 {
			continue
		}
		// The blank line also ends the columns of the table above.
		fmt.Fprintf(columns, "\n  %s\n", strings.Join(t.header, "\t"))
		for _, row := range t.rows {
			fmt.Fprintf(columns, "  %s\n", strings.Join(row, "\t"))
		}
	}
	return columns.Flush()
}

// toolTable says what each tool is in each mode.
func toolTable(p *policy.Policy) table {
	t := table{header: []string{"TOOL"}}
	for _, mode := range p.Modes {
		title := mode.Name
		if mode.Name == p.DefaultMode {
			title += " (default)"
		}
		t.header = append(t.header, title)
	}
	for i := range p.Tools {
		tool := &p.Tools[i]
		t.rows = append(t.rows, append([]string{tool.Name}, generator.States(p, tool)...))
	}
	return t
}

func resourceTable(p *policy.Policy) table {
	t := table{header: []string{"RESOURCE", "files"}}
	for _, resource := range p.Resources {
		t.rows = append(t.rows, []string{resource.Name, fmt.Sprintf("%q in root %s", resource.Glob, resource.Root)})
	}
	return t
}

func promptTable(p *policy.Policy) table {
	t := table{header: []string{"PROMPT", "parameters"}}
	for _, prompt := range p.Prompts {
		var names []string
		for _, param := range prompt.Params {
			names = append(names, param.Name)
		}
		t.rows = append(t.rows, []string{prompt.Name, cmp.Or(strings.Join(names, ", "), "none")})
	}
	return t
}
