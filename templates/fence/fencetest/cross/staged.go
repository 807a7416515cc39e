package cross

import (
	"fmt"
	"slices"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// RunsScript reports whether the script is tried in a tool's sandbox. An upstream's child that is
// started for each call is a staged command. A lasting one is not, so the script would prove nothing of it.
func RunsScript(tool *policy.Tool) bool {
	can := tool.Abilities()
	return can.Staged && (can.Upstream == nil || can.Upstream.PerCall)
}

// ProbeRows tries every command of a named sandbox on each of its roots, in each mode in which it is live.
// Of an upstream's tools that get the same sandbox, it tries the first.
func (p *Plan) ProbeRows() []ProbeTable {
	var tables []ProbeTable
	made := map[madePattern]bool{}
	for _, mode := range p.tables.Modes {
		tried := map[string]bool{}
		for _, s := range p.liveSubjects(mode) {
			if RunsScript(s.tool) && !tried[s.sandboxKey()] {
				tried[s.sandboxKey()] = true
				tables = append(tables, s.probeTable(made))
			}
		}
	}
	return tables
}

// sandboxKey is the same for two tools only if the script's rows are.
func (s *subject) sandboxKey() string {
	if s.can.Upstream == nil {
		return s.tool.Name
	}
	return fmt.Sprintln(s.can.Upstream.Name, s.tool.Roots, s.can.Exec.Writes, s.can.Exec.Scratch, s.tool.Approval, s.tool.ApprovesChanges)
}

func (s *subject) probeTable(made map[madePattern]bool) ProbeTable {
	fallback := s.can.Exec.Sandbox.Fallback
	table := ProbeTable{
		Mode:           s.mode.Name,
		Tool:           s.tool.Name,
		FallbackIsStub: fallback == policy.FallbackRefuse || fallback == policy.FallbackReadOnly && s.changesAnyRoot(),
	}
	for _, name := range s.tool.Roots {
		if s.plan.Places[name][0].Root.StoreKind() != policy.StoreFolder {
			continue
		}
		root := s.probedRoot(name)
		table.Rows = append(table.Rows, root.stagedRows(made)...)
		if !table.FallbackIsStub {
			table.Fallback = append(table.Fallback, root.fallbackRows()...)
		}
	}
	return table
}

// changesRoot reports whether a staged command's changes to one of its roots are applied.
func (s *subject) changesRoot(root string) bool {
	denied, protected := s.plan.Restriction(root)
	return s.whyUnwritable(root) == "" && !denied && !protected
}

func (s *subject) changesAnyRoot() bool { return slices.ContainsFunc(s.tool.Roots, s.changesRoot) }

// discardsRoot reports whether a staged command's changes to one of its roots are thrown away.
func (s *subject) discardsRoot(root string) bool {
	return slices.Contains(s.can.Exec.Scratch, root) && s.whyUnwritable(root) != ""
}

// stagedRows returns the rows for a machine that has the named sandbox.
func (r *probedRoot) stagedRows(made map[madePattern]bool) []ProbeRow {
	rows := r.readRows()
	name := r.place.Root.Name
	switch {
	case r.changesRoot(name):
		rows = append(rows, r.controlRows()...)
		rows = append(rows, r.existingRows()...)
		return append(rows, r.makeRows(made)...)
	case r.discardsRoot(name):
		return append(rows, r.scratchRows()...)
	}
	return append(rows, r.readOnlyRow())
}

// fallbackRows returns the rows for the basic sandbox, in which patterns bind only a root that the command does not write.
func (r *probedRoot) fallbackRows() []ProbeRow {
	if r.changesRoot(r.place.Root.Name) {
		row := r.allowedRow("an allowed file is written directly")
		row.LastLine = ""
		return []ProbeRow{row}
	}
	for outer := r.plan.owner(parent(r.place.Dir)); outer != nil; outer = r.plan.owner(parent(outer.Dir)) {
		if r.reaches(outer) && r.changesRoot(outer.Root.Name) {
			// The basic sandbox grants the outer root whole.
			return nil
		}
	}
	return append(r.readRows(), r.readOnlyRow())
}
