package lint

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/templates/fence/policy"
)

// element is one word of argv.
type element struct {
	policy.Word
	// lead is the literal text before any parameter.
	lead    string
	literal bool
	// certain is whether every call passes it.
	certain bool
}

// elements returns argv, the program included.
func (t *liveTool) elements() []element {
	elements := []element{{lead: t.Exec.Program, literal: true, certain: true}}
	for _, arg := range t.Exec.Args {
		certain := arg.If == "" && arg.Unless == "" && t.absentable(arg.Words...) == ""
		for _, word := range arg.Words {
			literal := !slices.ContainsFunc(word, func(piece policy.Piece) bool { return piece.Param != "" })
			e := element{Word: word, literal: literal, certain: certain}
			if len(word) > 0 {
				e.lead = word[0].Text
			}
			elements = append(elements, e)
		}
	}
	return elements
}

func (t *liveTool) param(name string) policy.Param {
	return t.Params[slices.IndexFunc(t.Params, func(p policy.Param) bool { return p.Name == name })]
}

// absentable names a parameter in the words that can be left with no value.
func (t *liveTool) absentable(words ...policy.Word) string {
	for _, piece := range slices.Concat(words...) {
		if piece.Param == "" {
			continue
		}
		if p := t.param(piece.Param); p.Optional && p.Default == "" || p.Default == "[]" {
			return p.Name
		}
	}
	return ""
}

// isFree reports whether the caller writes the parameter's text, and does not pick it from the policy's.
func isFree(p policy.Param) bool {
	return (p.Type == policy.TypeString || p.Type == policy.TypePath) && len(p.Enum) == 0
}

// programName makes "/usr/bin/Python3.12" and "python.exe" both "python".
func programName(program string) string {
	name := strings.ToLower(program[strings.LastIndexAny(program, `/\`)+1:])
	return strings.TrimRight(strings.TrimSuffix(name, ".exe"), "0123456789.")
}

var bareFlag = regexp.MustCompile(`^--?\pL[^=\s]*$`)

// checkOptionalAfterFlag passes over a flag that a bool parameter switches, which takes no value.
func checkOptionalAfterFlag(b *build, t *liveTool) {
	args := t.Exec.Args
	for i := 1; i < len(args); i++ {
		before, words := args[i-1], args[i].Words
		flag := before.Words[len(before.Words)-1]
		if before.If != "" || before.Unless != "" || len(flag) != 1 || !bareFlag.MatchString(flag[0].Text) || strings.HasPrefix(words[0][0].Text, "-") {
			continue
		}
		if name := t.absentable(words...); name != "" {
			b.report("tool."+t.Name+".exec.argv", "When parameter %q is absent, %q stays in the argv of tool %q.", name, flag[0].Text, t.Name)
		}
	}
}

var (
	urlName = regexp.MustCompile(`(?i:(?:^|[_-])ur[li]s?$)|[a-z]U(?i:r[li]s?)$`)
	// fetcherOption is an option of curl or wget whose value is no URL.
	fetcherOption = regexp.MustCompile(`^-[a-zA-Z]*[AbdeFHoOPTuUwX]$|^--(?:data.*|form.*|json|header|output.*|request|user.*|cookie|referer|post-.*)$`)
	// urlProbes leave the place that a URL has for them. A pattern that passes one narrows nothing.
	urlProbes = []string{"a@b.example/../c?d#e", "https://b.example/c", "http://b.example/c"}
)

func checkURL(b *build, t *liveTool) {
	elements := t.elements()
	fetches := slices.Contains([]string{"curl", "wget"}, programName(t.Exec.Program))
	for i := 1; i < len(elements); i++ {
		inURL := fetches && !strings.HasPrefix(elements[i].lead, "-") && !fetcherOption.MatchString(elements[i-1].lead)
		for _, piece := range elements[i].Word {
			if piece.Param == "" {
				inURL = inURL || strings.Contains(piece.Text, "://")
				continue
			}
			p := t.param(piece.Param)
			named := urlName.MatchString(p.Name) && (t.Exec.Network || t.Exec.Unsandboxed)
			if (inURL || named) && p.Type == policy.TypeString && isFree(p) && passesAny(p, urlProbes) {
				b.report("tool."+t.Name+".param."+p.Name, "Parameter %q of tool %q goes into a URL, and can be any text.", p.Name, t.Name)
			}
		}
	}
}

func passesAny(p policy.Param, values []string) bool {
	patterns := policy.Param{Name: p.Name, Pattern: p.Pattern, NotPattern: p.NotPattern}
	return slices.ContainsFunc(values, func(value string) bool {
		encoded, _ := json.Marshal(value) // a string always encodes
		return patterns.Check(policy.JSON(encoded)) == nil
	})
}
