package lint

import "strings"

const (
	scopedReader = "tool \"read_file\" { scopes = [\"read\"] }\n"
	openWriter   = `tool "write_file" {}`
	scopedClock  = "tool \"now\" {\ndescription = \"Time.\"\nscopes = [\"time\"]\nhandler {}\n" + readOnly + "}\n"
)

var (
	everyoneWrites = oidc + writeMode + role("all", "", "write")
	// withPay has role "pay" beside a mode in which everyone writes.
	withPay = everyoneWrites + role("pay", `"pay"`, "")
	// writesBoth lets everyone's mode write the open root and the one for role "pay".
	writesBoth = strings.Replace(withPay, "[root.work]", "[root.work, root.logs]", 1) + work + payLogs
)

func sending(header, attributes string) string {
	return block(header, `description = "Mails."; handler {}; annotations { read_only = false }; `+attributes)
}

var tokenCases = map[string][]string{
	"any-token-writes": {
		oidc + work + writeMode + scopedReader + openWriter + fires,
		oidc + work + writeMode + `tool "edit_file" { scopes = ["write"] }` + "\n" + block(`tool "write_file"`+fires, "approval = true"),
		oidc + work + writeMode + scopedReader + sending(`tool "mail"`+fires, "modes = [mode.write]"),
		oidc + work + writeMode + scopedReader + `tool "run_command" {}` + fires,
		oidc + root(mounted) + scopedClock + writeMode + `tool "memory" { roots = [root.work] }` + fires,
		everyoneWrites + work + scopedReader + block(`tool "write_file"`+fires, "roles = [role.all]"),
		// The other tool needs a role by its own roles, by its root and by its mode.
		withPay + work + block(`tool "read_file"`, "roles = [role.pay]") + openWriter + fires,
		withPay + work + payLogs + block(`tool "read_file"`, "roots = [root.logs]") + openWriter + fires,
		oidc + writeMode + `mode "operate" { write = [root.work] }` + "\n" + role("sre", `"sre"`, "operate") + role("all", "", "write") + work +
			sending(`tool "restart"`, "modes = [mode.operate]") + openWriter + fires,
		writesBoth + scopedReader + openWriter + fires,

		// No other tool needs anything.
		oidc + work + writeMode + reader + openWriter,
		everyoneWrites + work + reader + block(`tool "edit_file"`, "roles = [role.all]") + openWriter,
		everyoneWrites + work + block(`tool "read_file"`, `scopes = ["read"]; modes = [mode.readonly]`) + openWriter,
		oidc + work + writeMode + block(`tool "read_file"`, `scopes = ["read"]; enabled = false`) + openWriter,
		// The writer needs something too.
		oidc + work + writeMode + scopedReader + `tool "write_file" { scopes = ["write"] }`,
		withPay + work + scopedReader + block(`tool "write_file"`, "roles = [role.pay]"),
		oidc + writeMode + role("staff", `"staff"`, "write") + work + scopedReader + openWriter,
		oidc + writeMode + role("sre", `"sre"`, "write") + role("all", "", "readonly") + work + scopedReader + openWriter,
		oidc + writeMode + role("guest", `"guest"`, "readonly") + role("all", "", "write") + work + scopedReader + openWriter,
		withPay + root(`path = "~/work"; roles = [role.pay]`) + logs(`path = "/srv/logs"`) + scopedReader + openWriter,
		writesBoth + scopedReader + block(`tool "write_file"`, "roots = [root.logs]"),
		// The open tool changes nothing that others have.
		oidc + work + writeMode + reader + `tool "write_file" { scopes = ["write"] }`,
		oidc + work + scopedReader + mailer("", "true"),
		oidc + root(mounted+"; per_user = true") + scopedClock + writeMode + memory,
		oidc + writeMode + role("sre", `"sre"`, "write") + role("all", "", "readonly") + root(mounted) + scopedClock + memory,
		// On stdio there are no tokens.
		strings.Replace(oidc, "http {", "http {\nenabled = false", 1) + work + writeMode + scopedReader + openWriter,
	},
}
