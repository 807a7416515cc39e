package generator

import "testing"

// offersPolicy sets every field of a resource and a prompt, and has no tool.
const offersPolicy = `
server "oncall" {}
root "docs" {
  path = "/srv/docs"
  env  = "DOCS"
  deny = ["/private/"]
}
root "private" { path = "/srv/docs/private" }
root "logs" {
  path  = "/var/log/app"
  roles = [role.sre]
}
role "sre" {
  claim  = "groups"
  any_of = ["sre"]
}
role "lead" {
  claim  = "groups"
  any_of = ["lead"]
}
role "everyone" { mode = mode.readonly }
resource "runbooks" {
  root        = root.docs
  glob        = "**/*.md"
  description = "What to do."
}
resource "logs" {
  root   = root.logs
  glob   = "*.log"
  roles  = [role.lead]
  scopes = ["logs:read"]
}
resource "diary" {
  root = root.private
  glob = "*"
}
prompt "triage" {
  description = "Triage an alert."
  text        = "Triage ${param.service}.\n\nThen stop."
  attach      = ["runbooks:///${param.service}.md", param.more]
  roles       = [role.lead]
  scopes      = ["alerts:read"]
  param "service" {
    type    = string
    pattern = "[a-z]+"
  }
  param "more" {
    type     = string
    optional = true
  }
}
http {
  oidc {
    issuer   = "https://login.example.com"
    audience = "oncall"
  }
}
`

func TestReviewPageShowsWhichFilesAreOfferedAndToWhom(t *testing.T) {
	checkReviewPage(t, offersPolicy, []string{
		"Apart from any tool, [resources](#resources) let callers read files in every mode.",
		"### Resource `runbooks`\n\n- Description: `What to do.`\n- Offers: the files of root `docs` that match `**/*.md`\n" +
			"- But no file of the roots inside it: `private`\n" +
			"- Folder: the first of those in `DOCS`, if whoever starts the server sets that\n" +
			"- URIs: `runbooks:///{+path}`\n- Offered to: every caller\n- Limits: 1m, and 5MiB for a file",
		"- URIs: `logs:///{+path}`\n- Over HTTP, refused to a caller without the [role](#roles): `lead`\n" +
			"- Over HTTP, can be refused to a caller who lacks the root: `logs`\n- Scopes, over HTTP: `logs:read`",
		"- Offers: the files of root `private` that match `*`\n" +
			"- **Out of reach**: root `docs` denies it with `/private/`, unless `DOCS` moves root `docs`",
		"- Mode: none\n- Opens the resources:\n  - `logs`\n- Opens the prompts:\n  - `triage`",
		"- Whatever a resource offers can reach the model, since a client may read it without asking the user.",
	}, []string{"## Variables"})
}

func TestReviewPageShowsAPromptLineByLine(t *testing.T) {
	checkReviewPage(t, offersPolicy, []string{
		"- Text, line by line:\n  - `\"Triage ${param.service}.\\n\"`\n  - `\"\\n\"`\n  - `\"Then stop.\"`",
		"- Attaches:\n  - `\"runbooks:///${param.service}.md\"`: a file of resource `runbooks`\n" +
			"  - `param.more`: a file of **whichever resource the user names**\n" +
			"- Over HTTP, refused to a caller without the [role](#roles): `lead`\n- Scopes, over HTTP: `alerts:read`",
	}, nil)
}

const clockHandler = `
tool "now" {
  description = "Tell the time."
  annotations { read_only = true }
  handler {}
}
`

func TestReviewPageKeepsTheTextOfOffersAndVariablesText(t *testing.T) {
	checkReviewPage(t, `server "s" {}
variable "motto" { default = "a\n# <b>\u202e" }
prompt "p" {
  description = "d\n## Tools"
  text        = "`+"`"+`<img>\r\n# Title \u202e$${param.x}"
}`+clockHandler, []string{
		"- Description: `d\\n## Tools`",
		"  - `` \"`<img>\\r\\n\" ``\n  - `\"# Title \\u202e$${param.x}\"`",
		"- `motto`: `\"a\\n# <b>\\u202e\"`, of type `any`",
	}, []string{"\u202e", "\r", "\n# Title"})
}

func TestReviewPageShowsEachEnvironmentsOffersAndVariables(t *testing.T) {
	const source = `server "s" {}
variable "limit" {
  type    = number
  default = 5
}
root "docs" { path = "/docs" }
resource "docs" {
  root    = root.docs
  glob    = "*.md"
  enabled = environment.name == "dev"
}
prompt "p" {
  description = "d"
  text        = "Same.\nAt most ${var.limit}."
}
environment "dev" {}
environment "prod" { variables = { limit = 1 } }`
	checkReviewPage(t, source+clockHandler, []string{
		"- **[`dev`]** Resource `docs`\n- Prompt `p`: Text, line by line\n- Variables: `limit`",
		"  - `\"Same.\\n\"`\n  - **[`dev`]** `\"At most 5.\"`\n  - **[`prod`]** `\"At most 1.\"`",
		"- **[`dev`]** `limit`: `5`, of type `number`\n- **[`prod`]** `limit`: `1`, of type `number`",
	}, nil)
	// With no handler, nothing reads a variable when the server runs.
	checkReviewPage(t, source, nil, []string{"Variables"})
}

func TestReviewPageOfAPolicyWithOnlyToolsNamesNoOffer(t *testing.T) {
	checkReviewPage(t, companyPolicy, nil, []string{"esource", "rompt", "Variables"})
}
