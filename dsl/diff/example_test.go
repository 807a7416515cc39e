package diff

import (
	"strings"
	"testing"
)

func TestExamplesOfApprovalScopesRolesAndEnums(t *testing.T) {
	const deletes = `: delete_file {"path":"example.txt"}`
	const deploy = `tool "deploy" { description = "d"; param "to" { type = string; enum = ["dev"«¦, "prod"»] }; exec { argv = ["deploy", param.to] }`
	for edit, want := range map[string]string{
		`tool "delete_file" { approval = «true¦false» }`:                           `now runs without asking in mode write` + deletes,
		twoRoles + `tool "delete_file" { approval = «true¦false» }`:                `now runs without asking in mode write for the caller {"groups":["sre"]}` + deletes,
		issuer + `tool "delete_file" { scopes = [«"admin"¦"files"»] }`:             `now allowed in mode write for the caller {"scope":["files"]}` + deletes,
		issuer + `tool "delete_file" { «scopes = ["admin"]¦» }`:                    `now allowed in mode write for the caller {}` + deletes,
		twoRoles + `tool "delete_file" { «scopes = ["admin"]¦» }`:                  `now allowed in mode write for the caller {"groups":["sre"]}` + deletes,
		twoRoles + `tool "delete_file" { approval = true; «roles = [role.pay]¦» }`: `now allowed, but asks the user first, in mode write for the caller {"groups":["sre"]}` + deletes,
		deploy + ` }`:                  `now allowed in mode readonly: deploy {"to":"prod"}`,
		deploy + `; approval = true }`: `now allowed, but asks the user first, in mode readonly: deploy {"to":"prod"}`,
		`tool "run_command" { approval = «true¦"changes"»; exec { sandbox = sandbox.dev } }`: `now runs first, and asks only about its changes, ` +
			`with MCP_ALLOW_EXEC=1 in mode write: run_command {"command":"ls"}`,
	} {
		before, after := versions(t, twoModes+edit)
		report := Compare(before, after)
		if got := render(t, report, "text"); !strings.Contains(got, "          "+want+"\n") {
			t.Errorf("want %q in:\n%s", want, got)
		}
		if problem := falseExample(before, after, report); problem != "" {
			t.Error(problem)
		}
	}
}

func TestEachFormatSaysThatACallNoLongerAsks(t *testing.T) {
	report := Compare(versions(t, twoModes+`tool "delete_file" { approval = «true¦false» }`))
	for format, want := range map[string]string{
		"markdown": "  - Now runs without asking in mode write: `delete_file",
		"github":   "%0ANow runs without asking in mode write: delete_file",
		"json":     `"asked": "call"`,
	} {
		if got := render(t, report, format); !strings.Contains(got, want) || strings.Contains(got, "ow allowed") {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}
