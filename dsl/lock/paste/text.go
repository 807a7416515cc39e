package paste

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/fencegen/fencegen/dsl/internal/locked"
	"github.com/fencegen/fencegen/templates/escape"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

const (
	// longestSummary bounds the characters that are shown of a description.
	longestSummary = 120
	// longestComment bounds those of any other comment that has an upstream's text.
	longestComment = 400
)

func (d *draft) text() string {
	if d.Err != nil {
		return "\n" + comment(fmt.Sprintf("Upstream %s also has %.80q. %s", d.Upstream, d.Tool.Name, d.obstacle), longestComment)
	}
	block := string(hclwrite.Format([]byte(d.block())))
	if d.obstacle == "" {
		return "\n" + d.summary() + block
	}
	var text strings.Builder
	text.WriteString("\n" + d.summary() + comment("Left out. "+d.obstacle, longestComment))
	for line := range strings.Lines(block) {
		text.WriteString(strings.TrimSpace("# "+line) + "\n")
	}
	return text.String()
}

// summary returns the first line of the description as a comment, or "" if there is none.
func (d *draft) summary() string {
	line, _, _ := strings.Cut(strings.TrimSpace(d.Tool.Description), "\n")
	if line == "" {
		return ""
	}
	line = strings.TrimSpace(line)
	// A long line reads better without the start of its next sentence.
	if end := strings.LastIndex(line[:min(len(line), longestSummary)], ". "); end > 0 && len(line) > longestSummary {
		return comment(line[:end]+". …", longestSummary+1)
	}
	return comment(line, longestSummary)
}

func (d *draft) block() string {
	head := "upstream = upstream." + d.Upstream + "\n"
	if d.label != d.Tool.Name {
		head += "upstream_tool = " + quote(d.Tool.Name) + "\n"
	}
	if !d.readOnly() {
		head += "modes = [mode." + cmp.Or(d.upstream.writingMode, "NAME") + "]\n"
	}
	isBound := func(p locked.Param) bool { return slices.Contains(d.upstream.bound, p.Name) }
	params := slices.DeleteFunc(locked.Params(d.Tool.Definition), isBound)

	parts := []string{head}
	if d.upstream.hasRoot {
		parts = append(parts, d.pathBlocks(params)...)
	} else if names := locked.PathLike(params, ""); len(names) > 0 {
		parts = append(parts, comment("Looks like a path: "+strings.Join(names, ", ")+".", longestComment)+
			"# If it is one on this machine, give the upstream a root, and declare it with type = path.\n")
	}
	parts = append(parts, d.annotations())
	return "tool " + quote(d.label) + " {\n" + strings.Join(parts, "\n") + "}\n"
}

func (d *draft) annotations() string {
	switch d.Tool.Hints.ReadOnly {
	case policy.Yes:
		return "annotations { read_only = true } # the upstream's own claim: check it\n"
	case policy.No:
		return "annotations { read_only = false } # the upstream's own claim: check it\n"
	default:
		return "annotations { read_only = false } # the upstream does not say: check it\n"
	}
}

// pathBlocks returns a param block for each parameter that looks like a path, or has such a field.
func (d *draft) pathBlocks(params []locked.Param) []string {
	var blocks []string
	for _, p := range params {
		header := "param " + quote(p.Name)
		pathType := "path"
		if p.Plain.List {
			pathType = "list(path)"
		}
		switch fields := d.pathBlocks(p.Nested); {
		case len(fields) > 0:
			blocks = append(blocks, header+" {\n"+strings.Join(fields, "\n")+"}\n")
		case !p.LooksLikePath():
		case !d.readOnly() && d.upstream.writesRoot:
			blocks = append(blocks, header+" {\ntype = "+pathType+"\naccess = \"write\"\n}\n")
		default:
			blocks = append(blocks, header+" { type = "+pathType+" }\n")
		}
	}
	return blocks
}

// comment is the only way in which an upstream's text becomes a comment. The comment is one line, and cannot silence lint.
func comment(text string, longest int) string {
	if cut := fmt.Sprintf("%.*s", longest, text); cut != text {
		text = cut + "…"
	}
	return "# " + strings.ReplaceAll(escape.Printable(text), "lint:", `lint\u003a`) + "\n"
}

// stringEscapes also breaks "##[", which a CI runner takes for a command.
var stringEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\u0024`, "%", `\u0025`, "##[", `##\u005b`)

// quote is the only way in which an upstream's text becomes a string of HCL.
func quote(text string) string {
	var out strings.Builder
	for _, r := range stringEscapes.Replace(text) {
		switch {
		case !escape.Invisible(r):
			out.WriteRune(r)
		case r > 0xffff:
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return `"` + out.String() + `"`
}
