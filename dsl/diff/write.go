package diff

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/internal/escape"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// Formats are the formats that Write takes.
var Formats = []string{"text", "json", "markdown", "github"}

// Write prints the report. Only text has colour.
func (r *Report) Write(w io.Writer, format string, colour bool) error {
	var out strings.Builder
	switch format {
	case "text":
		r.text(&out, colour)
	case "markdown":
		r.markdown(&out)
	case "github":
		r.annotations(&out)
	case "json":
		if err := writeJSON(&out, r); err != nil {
			return err
		}
	default:
		return unknownFormat(format)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func unknownFormat(format string) error {
	return fmt.Errorf("there is no format %q; the formats are %s", format, strings.Join(Formats, ", "))
}

func writeJSON[T any](out *strings.Builder, report T) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(report); err != nil {
		return err
	}
	for line := range strings.Lines(encoded.String()) {
		out.WriteString(escape.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return nil
}

// shared is a change with all the builds that have it. Build is the one that the example is for.
type shared struct {
	Change
	builds []string
	// uniform is whether the example holds in all of them.
	uniform bool
}

func (r *Report) merged() []shared {
	var all []shared
	places := map[Change]int{}
	for _, change := range r.Changes {
		key := change
		key.Build, key.Example = "", nil
		i, ok := places[key]
		if !ok {
			i, places[key] = len(all), len(all)
			all = append(all, shared{Change: change, uniform: true})
		}
		s := &all[i]
		s.builds, s.uniform = append(s.builds, change.Build), s.uniform && s.Example.call() == change.Example.call() && s.Example.start() == change.Example.start()
		if s.Example == nil {
			s.Change = change
		}
	}
	return all
}

func (s shared) place() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

func (s shared) start() string {
	if s.uniform {
		return s.Example.start()
	}
	return s.Example.start() + " of " + s.Build
}

func (e *Example) call() string {
	if e == nil {
		return ""
	}
	return e.Tool + " " + shorten(string(e.Args))
}

func (e *Example) start() string {
	if e == nil {
		return ""
	}
	start := "in mode " + e.Mode
	if e.Mode == "" {
		start = "in the default mode"
	}
	if e.AllowExec {
		start = "with " + policy.AllowExecEnv + "=1 " + start
	}
	return start
}

func (r *Report) headline(changes []shared) (verdict, detail string) {
	var counts []string
	for _, kind := range kinds {
		if n := len(ofKind(changes, kind)); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", kind))
		}
	}
	if len(counts) > 0 {
		detail = " (" + strings.Join(counts, ", ") + ")"
	}
	return map[Kind]string{Wider: "Access is wider", Narrower: "Access is narrower", Same: "Access is the same"}[r.Verdict], detail
}

func ofKind(changes []shared, kind Kind) []shared {
	return slices.DeleteFunc(slices.Clone(changes), func(s shared) bool { return s.Kind != kind })
}

func (r *Report) text(out *strings.Builder, colour bool) {
	paint := func(kind Kind, text string) string {
		if !colour {
			return text
		}
		return "\x1b[" + map[Kind]string{Wider: "1;31", Narrower: "32", Wording: "33", Same: "1"}[kind] + "m" + text + "\x1b[0m"
	}
	changes := r.merged()
	verdict, detail := r.headline(changes)
	fmt.Fprintf(out, "%s%s.\n", paint(r.Verdict, verdict), detail)
	for _, s := range changes {
		fmt.Fprintf(out, "\n%s%*s%s\n", paint(s.Kind, string(s.Kind)), 10-len(s.Kind), "", escape.Printable(s.Summary))
		fmt.Fprintf(out, "          at %s\n", escape.Printable(s.place()+", in "+strings.Join(s.builds, ", ")))
		if s.Example != nil {
			fmt.Fprintf(out, "          now allowed %s\n", escape.Printable(s.start()+": "+s.Example.call()))
		}
	}
}

// roomInComment bounds Markdown, since GitHub refuses a comment of more than 65,536 characters.
const roomInComment = 60_000

func (r *Report) markdown(out *strings.Builder) {
	changes := r.merged()
	verdict, detail := r.headline(changes)
	fmt.Fprintf(out, "### Policy: %s%s\n", strings.ToLower(verdict), detail)
	for i, s := range changes {
		item := fmt.Sprintf("- %s (%s, in %s)\n", prose(clip(s.Summary, 2000)), code(s.place()), strings.Join(names(s.builds, code), ", "))
		if s.Example != nil {
			item += fmt.Sprintf("  - Now allowed %s: %s\n", prose(s.start()), code(s.Example.call()))
		}
		if out.Len()+len(item) > roomInComment {
			fmt.Fprintf(out, "\nNo room for %s, %d of them wider. The text format lists all.\n",
				count(len(changes)-i, "more change"), len(ofKind(changes[i:], Wider)))
			return
		}
		if i == 0 || changes[i-1].Kind != s.Kind {
			fmt.Fprintf(out, "\n**%s%s**\n\n", strings.ToUpper(string(s.Kind[:1])), s.Kind[1:])
		}
		out.WriteString(item)
	}
}

func (r *Report) annotations(out *strings.Builder) {
	changes := r.merged()
	for _, s := range changes {
		level, text := "notice", escape.Printable(s.Summary)
		if s.Kind == Wider {
			level = "error"
		}
		if s.Example != nil {
			text += "\nNow allowed " + escape.Printable(s.start()+": "+s.Example.call())
		}
		fmt.Fprintf(out, "::%s file=%s,line=%d,title=%s::%s\n", level, escape.GitHubProperty(escape.Printable(filepath.ToSlash(s.File))), s.Line,
			escape.GitHubProperty(escape.Printable(string(s.Kind)+" in "+strings.Join(s.builds, ", "))), escape.GitHubMessage(text))
	}
	verdict, detail := r.headline(changes)
	fmt.Fprintf(out, "%s%s.\n", verdict, detail)
}
