package assist_test

import (
	"strings"
	"testing"
)

const offers = `
-- offers.hcl --
server "s" {}
root "docs" { path = "/docs" }
resource "runbooks" {
  root = root.docs
  glob = "**/*.md"
}
prompt "triage" {
  description = "Triage."
  text        = "Triage ${param.service}."
  param "service" { type = string }
}
`

// inPrompt leaves the block open, as it is while it is typed.
const inPrompt = "prompt \"p\" {\n  param \"topic\" { type = string }\n  param \"depth\" { type = integer }\n  "

func TestCompletesResourcesAndPrompts(t *testing.T) {
	checkOffers(t, offers, []offer{
		{name: "a resource's attributes", text: "resource \"r\" {\n  ‸\n}", first: "root glob"},
		{name: "a resource's root", text: "resource \"r\" {\n  root = ‸\n}", first: "root.docs", lacks: "param"},
		{name: "a prompt's attributes", text: "prompt \"p\" {\n  ‸\n}", first: "description text", has: "attach param"},
		{name: "the namespace", text: "locals {\n  a = ‸\n}", has: "prompt"},
		{name: "its members", text: "locals {\n  a = prompt.‸\n}", only: "triage"},
		{name: "the prompt of a test", text: "test \"t\" {\n  prompt = ‸\n}", first: "prompt.triage"},
		{name: "arguments of a prompt", text: "test \"t\" {\n  prompt = prompt.triage\n  args = { ‸ }\n}", only: "service"},
		{name: "params in a text", text: inPrompt + `text = "About ${‸}"`, first: "param.topic param.depth"},
		{name: "param in an open text", text: inPrompt + `text = "About ${param.‸`, only: "topic depth"},
		{name: "param in a heredoc", text: inPrompt + "text = <<-EOT\n    About ${param.‸}\n  EOT\n}", only: "topic depth"},
		{name: "param in a URI", text: inPrompt + `attach = ["runbooks:///${‸}.md"]`, first: "param.topic param.depth"},
		{name: "an attachment", text: inPrompt + `attach = [‸]`, first: `param.topic param.depth "runbooks:///"`},
		{name: "no param in a description", text: inPrompt + `description = "${‸}"`, lacks: "param param.topic"},
		{name: "the start of a URI", text: inPrompt + `attach = ["‸"]`, only: "runbooks:///"},
		{name: "the URI of a test", text: "test \"t\" {\n  uri = \"ru‸\"\n}", only: "runbooks:///"},
		{name: "free text", text: inPrompt + `text = "‸"`, only: "-"},
		{name: "types", text: inPrompt + "param \"x\" {\n    type = ‸", only: "string integer number bool"},
		{name: "a parameter's body", text: inPrompt + "param \"x\" {\n    ‸\n  }\n}", has: "pattern enum", lacks: "param"},
	})
}

func TestDefinitionInResourcesAndPrompts(t *testing.T) {
	const runbooks = `offers.hcl: resource "«runbooks»" {`
	const topic = `policy.hcl: param "«topic»" { type = string }`
	for _, test := range []struct{ text, want string }{
		{text: "test \"t\" {\n  prompt = prompt.tri‸age\n}", want: `offers.hcl: prompt "«triage»" {`},
		{text: "test \"t\" {\n  prompt = prompt.triage\n  args = { ser‸vice = 1 }\n}", want: `offers.hcl: param "«service»" { type = string }`},
		{text: "test \"t\" {\n  uri = \"Run‸books:///a.md\"\n}", want: runbooks},
		{text: inPrompt + `text = "About ${param.to‸pic}"`, want: topic},
		{text: inPrompt + `attach = ["runbooks:///${param.to‸pic}.md"]`, want: topic},
		{text: inPrompt + `attach = ["run‸books:///${param.topic}.md"]`, want: runbooks},

		{text: inPrompt + `text = "About ${param.ser‸vice}"`},
		{text: inPrompt + `text = "run‸books:///a.md"`},
		{text: inPrompt + `attach = ["oth‸er:///a.md"]`},
		{text: inPrompt + `attach = ["run‸books"]`},
	} {
		inEverySaving(t, test.text, test.text+offers, func(t *testing.T, p place) {
			if got := p.definition(); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestHoverShowsWhatIsOfferedAndToWhom(t *testing.T) {
	const service = "http {\noidc {\nissuer = \"https://id.example.com\"\naudience = \"s\"\n}\n}\nrole \"sre\" { mode = mode.readonly }\n"
	const offered = "it offers the files of root `docs` that match `**/*.md` and are not denied, as `runbooks:///{+path}`."
	const ask = "prompt \"a‸sk\" {\ndescription = \"d\"\ntext = \"t\"\n"
	for _, test := range []struct{ text, want string }{
		{text: "test \"t\" {\n  uri = \"run‸books:///a.md\"\n  expect = \"allowed\"\n}", want: offered},
		{text: "locals { a = prompt.tri‸age }", want: "A prompt, in every mode.\n\nParameters: `service`."},
		{text: "locals { a = root.do‸cs }", want: "Resources that offer its files: `runbooks`."},
		{text: ask + "enabled = false\n}", want: "It is left out of the build."},
		{text: service + ask + "scopes = [\"a\"]\n}", want: "A remote caller needs the scopes `a`."},
		{
			text: service + "root \"logs\" {\npath = \"/logs\"\nroles = [role.sre]\n}\nreso‸urce \"logs\" {\nroot = root.logs\nglob = \"*\"\n}",
			want: "For root `logs`, a remote caller needs one of the roles `sre`.",
		},
		{
			text: "prompt \"p\" {\ndescription = \"d\"\ntext = \"${param.to‸pic}\"\nparam \"topic\" { type = string }\n}",
			want: `param "topic" { type = string }`,
		},
	} {
		inEverySaving(t, test.text, test.text+offers, func(t *testing.T, p place) {
			if got := p.compiled(t).hover(); !strings.Contains(got, test.want) {
				t.Errorf("%q is not in:\n%s", test.want, got)
			}
		})
	}
}
