package lint

import (
	"slices"
	"strings"
	"testing"

	"github.com/fencegen/fencegen/dsl"
)

// docsResource writes a resource. The mark goes on its glob.
func docsResource(rootName, glob, mark, attributes string) string {
	return block(`resource "docs"`, "root = root."+rootName+`; glob = "`+glob+`"`+mark+"; "+attributes)
}

func prompting(attributes string) string { return block(`prompt "ask"`, attributes) }

const (
	plainPrompt  = `description = "Asks."; text = "Go."`
	spareSetting = `variable "limit" { default = 1 }`
	workFires    = `root "work" { path = "~/work" }` + fires + "\n"
)

var (
	pages    = docsResource("work", "**/*.md", "", "")
	curling  = fetch(`param "url"`, text, `["curl", "--", param.url]`)
	sendMark = strings.NewReplacer(`tool "c" {`, `tool "c" {`+fires)
	payFires = strings.Replace(staffAndPay, `role "pay" {`, `role "pay" {`+fires, 1)
	// openInPay has a root for everyone inside one for role "pay".
	openInPay = staffAndPay + root(`path = "~/work"; roles = [role.pay]`)
)

var offerCases = map[string][]string{
	"unused-root": {
		work + pages,
		work + docsResource("work", "*", "", `enabled = environment.name == "a"`) + "environment \"a\" {}\nenvironment \"b\" {}",
		workFires + docsResource("work", "*", "", "enabled = false"),
		workFires + prompting(plainPrompt),
		// A resource offers nothing of a root inside its own.
		work + block(`root "out"`+fires, `path = "~/work/out"`) + pages,
	},
	"unused-role": {
		staffAndPay + work + docsResource("work", "*", "", "roles = [role.pay]"),
		staffAndPay + prompting(plainPrompt+"; roles = [role.pay]"),
		payFires + work + pages + prompting(plainPrompt),
	},
	"unused-variable": {
		spareSetting + "\n" + mailer("", "true"),
		spareSetting + "\n" + mailer("enabled = false", "true"),
		spareSetting + "\n" + prompting(`description = "Asks."; text = "${var.limit} ${param.x}"; param "x" { type = string }`),
		spareSetting + fires + "\n" + prompting(plainPrompt),
		"locals { a = 1 }" + fires + "\n" + spareSetting + "\n" + mailer("", "true"),
	},
	"unused-allow": {
		"# lint:allow unused-variable a handler will read it\n" + spareSetting + "\n" + mailer("", "true"),
		denying(`["*.md"]`) + "# lint:allow empty-resource none is public yet\n" + pages,
		work + "# lint:allow empty-resource none is public yet" + fires + "\n" + pages,
	},
	"secrets-not-denied": {
		workFires + docsResource("work", "**", "", ""),
		workFires + docsResource("work", "config/*", "", ""),
		workFires + docsResource("work", "certificates/*.PEM", "", ""),
		workFires + docsResource("work", "**/*.json", "", ""),
		workFires + pages + reader,
		work + pages,
		denying(`["credentials.json", ".credentials.json", "secrets.json", "*.tfstate.*"]`) + docsResource("work", "**/*.json", "", ""),
		denying("preset.secrets") + docsResource("work", "**", "", ""),
		denying(`[".env", "*.pem", "*.key", ".ssh/"]`) + docsResource("work", "**", "", ""),
	},
	"http-without-mount": {
		// A URI holds no path of the host.
		served + work + pages,
	},
	"restricted-root": {
		nested(`deny = ["out/"]`, fires) + docsResource("out", "*.md", "", ""),
		nested(`protect = ["out/"]`, "") + docsResource("out", "*.md", "", ""),
	},
	"empty-resource": {
		denying(`["*.md"]`) + docsResource("work", "docs/**/*.md", fires, ""),
		denying(`["drafts/"]`) + docsResource("work", "/Drafts/*.md", fires, ""),
		denying("preset.secrets") + docsResource("work", "**/*.pem", fires, ""),
		nested(`deny = ["*.log"]`, "") + docsResource("out", "*.log", fires, ""),
		nested("", "") + docsResource("work", "out/**/*.md", fires, ""),

		denying(`["drafts/"]`) + pages,
		denying(`["*.md", "!README.md"]`) + pages,
		root(`path = "~/work"; protect = ["*.md"]; ignore = ["*.md"]`) + pages,
		nested("", "") + docsResource("work", "out*/*.md", "", ""),
		// This one is restricted-root's.
		nested(`deny = ["out/"]`, "") + docsResource("out", "*.md", "", ""),
		denying(`["*.md"]`) + "# lint:allow empty-resource none is public yet\n" + pages,
		denying(`["*.md"]`) + docsResource("work", "*.md", " # lint:allow empty-resource none is public yet", ""),
	},
	"read-and-send": {
		work + pages + sendMark.Replace(curlingAlone),
		work + curlingAlone,
		work + prompting(plainPrompt) + curlingAlone,
	},
	"open-nested-root": {
		openInPay + block(`root "logs"`+fires, `path = "~/work/logs"`) + docsResource("logs", "*", "", ""),
		openInPay + logs(`path = "~/work/logs"`) + docsResource("logs", "*", "", "roles = [role.pay]"),
	},
	"hidden-root-in-git": {
		staffAndPay + work + logs(`path = "~/work/logs"; roles = [role.pay]`+fires) + docsResource("work", "**", "", ""),
		staffAndPay + nestedPayLogs + pages,
		staffAndPay + nestedPayLogs + docsResource("work", "**", "", "roles = [role.pay]"),
	},
	"hidden-root-named": {
		staffAndPay + work + payLogs + docsResource("work", "*", "", `description = "See /paylogs too."`+fires),
		staffAndPay + payLogs + prompting(`description = "Reads /paylogs."`+fires+`; text = "Go."`),
		staffAndPay + payLogs + prompting(`description = "Asks."; text = "Find ${param.x} in /srv/logs."`+fires+`; param "x" { type = string }`),
		staffAndPay + payLogs + prompting(`description = "Asks."; text = param.x; `+block(`param "x"`, text+`; description = "In /paylogs."`+fires)),

		staffAndPay + payLogs + docsResource("logs", "*", "", `description = "All of /paylogs."`),
		staffAndPay + payLogs + prompting(`description = "Reads /paylogs."; text = "Read /paylogs."; roles = [role.pay]`),
		staffAndPay + payLogs + "# lint:allow hidden-root-named it is no secret\n" + prompting(`description = "Asks."; text = "Read /paylogs."`),
	},
	"any-token-writes": {
		oidc + work + writeMode + docsResource("work", "*", "", `scopes = ["read"]`) + openWriter + fires,
		withPay + work + prompting(plainPrompt+"; roles = [role.pay]") + openWriter + fires,
		oidc + work + writeMode + pages + prompting(plainPrompt) + openWriter,
	},
	"unknown-environment": {
		"environment \"prod\" {}\n" + prompting(plainPrompt+`; enabled = environment.name != "prd"`+fires),
	},
}

// curlingAlone can send anywhere, and reads no root itself.
var curlingAlone = strings.Replace(curling, "description", "roots = []\ndescription", 1)

func TestFindingsNameTheResourceOrThePrompt(t *testing.T) {
	for want, source := range map[string]string{
		`Root "work" does not deny "secrets.yaml", and resource "docs" offers such files.`: work + docsResource("work", "**/*.yaml", "", ""),
		`Resource "docs" offers nothing: root "work" denies all that "*.log" matches.`:     nested(`deny = ["*.log"]`, "") + docsResource("out", "*.log", "", ""),
		`Resource "docs" offers nothing: all that "out/*" matches belongs to root "out".`:  nested("", "") + docsResource("work", "out/*", "", ""),
		`In mode "readonly" resource "docs" offers files of root "work", and tool "c"`:     work + pages + curlingAlone,
		`while prompt "ask" needs a scope.`:                                                oidc + work + writer + prompting(plainPrompt+`; scopes = ["a"]`),
	} {
		found := everything(t, "policy.hcl", source)
		if !slices.ContainsFunc(found, func(f Finding) bool { return strings.Contains(f.Message, want) }) {
			t.Errorf("no finding says %s: %+v", want, found)
		}
	}
}

func TestTheRunbooksExampleIsClean(t *testing.T) {
	config, err := dsl.Load("../../examples/runbooks")
	if err != nil {
		t.Fatal(err)
	}
	if broken := brokenRules(config); len(broken) > 0 {
		t.Errorf("it breaks %v", broken)
	}
}
