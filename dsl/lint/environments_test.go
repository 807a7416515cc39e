package lint

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const devAndProd = "environment \"dev\" {}\nenvironment \"prod\" {}\n"

func enabledIf(condition string) string { return block(`tool "read_file"`, "enabled = "+condition) }

// comparing has the environments dev and prod, these locals, and a tool that the condition enables.
func comparing(locals, condition string) string {
	return work + devAndProd + block("locals", locals) + enabledIf(condition)
}

var environmentCases = map[string][]string{
	"unknown-environment": {
		comparing("", `environment.name == "prd"`+fires),
		comparing("", `"prd" != environment.name`+fires),
		comparing("", `environment.name != "Prod"`+fires),
		comparing("", `("${environment["name"]}") == ("prd")`+fires),
		comparing("", `environment.name == "dev" || !(environment.name == "test")`+fires),
		comparing("", `environment.name != environment.prod`+fires),
		comparing("", `upper(environment.name) == "prod"`+fires),
		comparing("", `contains([; "dev",; "stage",`+fires+`; "prd",`+fires+`; ], environment.name)`),
		comparing("", `{; dev = true; prod = false; qa = true`+fires+`; "ci" = true`+fires+`; }[environment.name]`),
		comparing(`prod = environment.name == "prd"`+fires, "!local.prod"),
		comparing(`a = environment.name; b = local.a`, `local.b == "prd"`+fires),
		comparing(`live = "prd"`+fires, `environment.name == local.live || environment.name != local.live`),
		comparing(`names = { live = "prd" }`+fires+`; other = { live = "x" }`, `environment.name == local.names.live`),
		comparing(`live = ["prod", "prd"]`+fires, `contains(concat(local.live, ["dev"]), environment.name)`),
		comparing(`on = { dev = true, prd = true }`+fires, `merge({ prod = false }, local.on)[environment.name]`),
		devAndProd + execMode + command("", `argv = ["make", "%{if environment.name == "prd"}-s%{else}-d%{endif}"]`+fires),
		work + enabledIf(`environment.name != "prod"`+fires),

		comparing("", `environment.name == "prod" || "dev" != environment.name`),
		comparing("", `contains(["dev", "prod"], environment.name)`),
		comparing("", `{ dev = true, prod = false }[environment.name]`),
		comparing("", `upper(environment.name) == "PROD"`),
		comparing("", `environment.name != ""`),
		comparing("", `"${environment.name}-eu" == "prod-eu"`),
		comparing("", `environment.name == lower("PROD")`),
		comparing(`name = "a"`, `local.name == "prd" || environment.name == "dev"`),
		comparing(`on = { dev = true, prod = false, default = true }`, `environment.name == "" ? local.on.default : local.on[environment.name]`),
		comparing(`hosts = { dev = ["a"], prod = ["b"] }`, `contains(local.hosts[environment.name], "a")`),
		comparing(`all = [for environment in [{ name = "a" }] : environment.name == "a"]`, `environment.name == "dev"`),
		comparing("", `environment.name == var.live`) + `variable "live" { default = "prod" }`,
		work + enabledIf(`environment.name == ""`),
	},
}

func TestAnUnknownEnvironmentIsNamedAtItsText(t *testing.T) {
	const start = "environment.name is compared with "
	for _, c := range []struct{ rest, condition, want string }{
		{rest: devAndProd, condition: `environment.name == "prd"`, want: `2:31 ` + start + `"prd", which it never is. Did you mean "prod"?`},
		{rest: devAndProd, condition: `"PROD" == environment.name`, want: `2:11 ` + start + `"PROD", which it never is. Did you mean "prod"?`},
		{rest: devAndProd, condition: `environment.name == "staging"`, want: `2:31 ` + start + `"staging", which it never is. Choose from: dev, prod.`},
		{rest: devAndProd, condition: "environment.name == \"pro\u0301d\"", want: `2:31 ` + start + `a name that is not ASCII, which it never is. Choose from: dev, prod.`},
		{condition: `environment.name != "prod"`, want: `2:31 ` + start + `"prod", but the policy declares no environment, so the name is always "".`},
		{
			rest:      acme + `environment "production" {}`,
			condition: `environment.name != import.acme.live`,
			want:      `2:31 ` + start + `"prod" from import "acme", which it never is. Choose from: production.`,
		},
	} {
		var got []string
		for _, warning := range Check(parse(t, "policy.hcl", enabledIf(c.condition)+work+c.rest), testSite).Warnings {
			got = append(got, fmt.Sprintf("%d:%d %s", warning.Line, warning.Column, warning.Message))
		}
		if diff := cmp.Diff([]string{c.want}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.condition, diff)
		}
	}
}

func TestLocalsThatUseEachOtherTwiceAreReadOnce(t *testing.T) {
	// To read each use would take 2^60 steps.
	locals := []string{"l0 = []"}
	for i := range 60 {
		locals = append(locals, fmt.Sprintf("l%d = concat(local.l%d, local.l%[2]d)", i+1, i))
	}
	config := parse(t, "policy.hcl", comparing(strings.Join(locals, "; "), `!contains(concat(local.l60, ["prd"]), environment.name)`))
	if got, want := positions(Check(config, testSite).Warnings), "68:unknown-environment"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
