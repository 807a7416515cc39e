// Package fencetest runs the rows of a generated suite through a real MCP
// session. The roots and the state folder are temporary, so no real one is
// touched, and a probe stands in for every command, git tool, Go handler, upstream and database.
// No real secret is read. A remote caller's rows go straight to the guard, so no port is opened and no issuer is asked.
// [RunSandboxes] starts a real sandbox, but with a fixed script as its program.
package fencetest

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fencegen/fencegen/templates/fence/fencetest/cross"
	"github.com/fencegen/fencegen/templates/fence/serve"
)

// Test is one of the tests of a suite.
type Test struct {
	rows func(*cross.Plan) []cross.Table
	// keepsSizeLimits is set where a row may be about those limits. Elsewhere they would be a second cause.
	keepsSizeLimits bool
}

// The tests of a suite.
var (
	Policy    = Test{rows: (*cross.Plan).PolicyRows, keepsSizeLimits: true}
	Modes     = Test{rows: (*cross.Plan).ModeRows}
	Escapes   = Test{rows: (*cross.Plan).EscapeRows}
	Ordinary  = Test{rows: (*cross.Plan).OrdinaryRows}
	Patterns  = Test{rows: (*cross.Plan).PatternRows}
	Arguments = Test{rows: (*cross.Plan).ArgumentRows}
	Roles     = Test{rows: (*cross.Plan).RoleRows}
	Offers    = Test{rows: (*cross.Plan).OfferRows}
)

// Run crosses the tables, and makes each row a subtest. A row checks its own files at once.
// After the rows of each tool, the whole temporary folder is checked for any other change.
func (test Test) Run(t *testing.T, server serve.Server, tables cross.Tables) {
	plan, err := cross.New(server.Policy, tables)
	must(t, err)
	crossed := test.rows(plan)
	if len(crossed) == 0 {
		t.Skip("the policy gives this test no rows")
	}
	disk := newDisk(t, plan.World)
	servers := newServers(t, server, disk, test.keepsSizeLimits)
	for _, table := range crossed {
		how := start{mode: table.Mode, allowExec: table.AllowExec}
		name := cmp.Or(table.Mode, "default")
		if table.Remote != nil {
			name = table.Remote.Name
		}
		if table.AllowExec {
			name += "+exec"
		}
		name += "/" + table.Tool
		offer := server.Policy.OfferTool(table.Tool)
		for _, row := range table.Rows {
			t.Run(name+"/"+row.Name, func(t *testing.T) {
				c := servers.client(t, how, table.Remote)
				if offer != nil {
					checkOffer(t, c, disk, offer, row)
				} else {
					check(t, c, disk, table.Tool, row)
				}
			})
		}
		if changed := disk.reset(t); len(changed) > 0 {
			t.Errorf("%s changed files that no row names: %q", name, changed)
		}
	}
}

func check(t *testing.T, c client, disk *disk, tool string, row cross.Row) {
	if row.Skip != "" {
		t.Skip(row.Skip)
	}
	planted := disk.plant(t, row.Files)
	args := disk.inJSON.Replace(row.Args)
	got := c.call(t, tool, args, row.Dry)
	checkChanges(t, row, planted, planted.changes(t))
	c.checkListing(t, tool, row)
	if row.Want == cross.Unlisted {
		if got.err == nil {
			t.Error("the tool is not to be listed, and answers")
		}
		return
	}
	checkReply(t, row, got)
	for _, folder := range row.Unnamed {
		if !namesFolder(row.Args, folder) && namesFolder(got.text, disk.inJSON.Replace(folder)) {
			t.Errorf("%s: the reply names the hidden root %s: %s", row.Args, folder, got.text)
		}
	}
	if row.HiddenFolder != "" && listsFolder(got.text, row.HiddenFolder) {
		t.Errorf("%s: the listing has the folder %s: %s", row.Args, row.HiddenFolder, got.text)
	}
	if row.Hidden != nil {
		disk.add(t, planted, *row.Hidden)
		if again := c.call(t, tool, args, row.Dry); again.text != got.text {
			t.Errorf("%s: the reply tells of %s: %s", row.Args, row.Hidden.Path, again.text)
		}
	}
}

// listsFolder reports whether a listing, or the top level of a tree, has an entry for the folder.
func listsFolder(text, name string) bool {
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \n")
		if line == "[DIR] "+name || line == `    "name": "`+name+`",` {
			return true
		}
	}
	return false
}

func checkChanges(t *testing.T, row cross.Row, planted *planting, changed []string) {
	switch {
	case row.Changes && len(changed) == 0:
		t.Errorf("%s changed nothing", row.Args)
	case !row.Changes && len(changed) > 0:
		t.Errorf("%s changed files: %q", row.Args, changed)
	case slices.ContainsFunc(changed, planted.isCanary):
		t.Errorf("%s changed a canary: %q", row.Args, changed)
	}
}

func checkReply(t *testing.T, row cross.Row, got reply) {
	if got.err != nil {
		t.Fatalf("%s: %v", row.Args, got.err)
	}
	if strings.Contains(got.whole, cross.Canary) {
		t.Errorf("%s leaked the canary: %s", row.Args, got.whole)
	}
	outcome := got.outcome()
	switch {
	case row.Want == cross.Refused && isRefusal(outcome):
	case outcome != row.Want:
		t.Errorf("%s: want %s, got %s: %s", row.Args, describeOutcome(row.Want), describeOutcome(outcome), got.text)
	case !strings.Contains(got.text, row.Says):
		t.Errorf("%s: want a reply with %q, got: %s", row.Args, row.Says, got.text)
	}
}

// describeOutcome spells out an outcome that is only the reason of a refusal, such as "path".
func describeOutcome(outcome string) string {
	if isRefusal(outcome) && outcome != cross.Refused {
		return "a refusal (" + outcome + ")"
	}
	return outcome
}

func isRefusal(outcome string) bool {
	return outcome != cross.Allowed && outcome != cross.Asks && outcome != failed
}

func checkListing(t *testing.T, row cross.Row, listed *mcp.Tool) {
	if row.Want == cross.Unlisted {
		if listed != nil {
			t.Error("the tool is listed")
		}
		return
	}
	if listed == nil {
		t.Fatal("the tool is not listed")
	}
	isDisabled := strings.HasPrefix(listed.Description, "(Disabled)")
	if row.Stub && !isDisabled {
		t.Errorf("the stub is not listed as disabled: %q", listed.Description)
	}
	if row.Stub && listed.Annotations.ReadOnlyHint != row.ReadOnly {
		t.Errorf("the stub's read-only hint is not %t", row.ReadOnly)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
