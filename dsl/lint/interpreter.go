package lint

import (
	"regexp"
	"slices"
	"strings"
)

// interpreter says where in its arguments a program finds code. Failing an
// option that gives the code, its first operand is the script.
type interpreter struct {
	// code matches an option whose value is code, or names it.
	code *regexp.Regexp
	// valued matches another option that takes the next argument.
	valued *regexp.Regexp
	// verb is a word that may come before the script.
	verb string
	// repeats is whether options are still read after the code, so that more code may follow.
	repeats bool
	// joins is whether all the arguments are read as one command line.
	joins bool
}

func options(expression string) *regexp.Regexp { return regexp.MustCompile("^(?:" + expression + ")$") }

var interpreters = func() map[string]interpreter {
	byName := map[string]interpreter{}
	for names, kind := range map[string]interpreter{
		"sh bash dash zsh ksh ash fish csh tcsh": {code: options(`-[a-z]*c[a-z]*|--command`), valued: options(`[-+][a-z]*[oO]|--rcfile|--init-file`)},
		"python pypy py":                         {code: options(`-[A-Za-z]*[cm]`), valued: options(`-[WX]`)},
		"node nodejs bun deno":                   {code: options(`-e|-p|-pe|--eval|--print|eval`), valued: options(`-r|--require|--import|--loader`), verb: "run", repeats: true},
		"perl ruby lua luajit rscript osascript": {code: options(`-[a-z0-9]*[eE]`), valued: options(`-[Ir]`), repeats: true},
		"php":                                    {code: options(`-[rRBEf]`), valued: options(`-[cd]`), repeats: true},
		"awk gawk mawk nawk":                     {code: options(`-[ef]|--source|--file`), valued: options(`-[Fv]`), repeats: true},
		"sed gsed":                               {code: options(`-[nErsz]*[ef]|--expression|--file`), valued: options(`-l`), repeats: true},
		"ssh cmd powershell pwsh eval watch su":  {joins: true},
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = kind
		}
	}
	return byName
}()

// launchers run a program that their arguments name.
var launchers = strings.Fields("env sudo doas timeout nice ionice nohup time stdbuf setsid flock xargs busybox find docker podman kubectl uv poetry bundle npx")

func checkInterpreter(b *build, t *liveTool) {
	elements := t.elements()
	if !slices.Contains(launchers, programName(t.Exec.Program)) {
		if _, known := interpreters[programName(t.Exec.Program)]; !known {
			return
		}
	}
	for i, e := range elements {
		kind, known := interpreters[programName(e.lead)]
		if !known || !e.literal {
			continue
		}
		for _, code := range kind.codeIn(elements[i+1:]) {
			for _, piece := range code.Word {
				if piece.Param != "" && isFree(t.param(piece.Param)) {
					b.report("tool."+t.Name+".exec.argv", "Tool %q gives parameter %q to %q as code.", t.Name, piece.Param, e.lead)
				}
			}
		}
		return
	}
}

// codeIn returns the arguments that the interpreter may run. Those after the script are its data.
func (kind interpreter) codeIn(arguments []element) []element {
	if kind.joins {
		return arguments
	}
	var code []element
	wantsCode, wantsValue, hasCode := false, false, false
	for _, e := range arguments {
		switch {
		case wantsValue:
			wantsValue = false
		case e.literal && e.lead == kind.verb && !wantsCode:
		case e.literal && kind.code.MatchString(e.lead):
			wantsCode = true
		case e.literal && kind.valued.MatchString(e.lead):
			wantsValue = true
		case strings.HasPrefix(e.lead, "-") && (e.literal || !wantsCode):
			if option, _, _ := strings.Cut(e.lead, "="); kind.code.MatchString(option) || kind.code.MatchString(e.lead[:min(2, len(e.lead))]) {
				code, hasCode = append(code, e), hasCode || e.certain
			}
		case wantsCode || !hasCode:
			if code = append(code, e); e.certain && (!wantsCode || !kind.repeats) {
				return code
			}
			wantsCode, hasCode = false, hasCode || e.certain
		}
	}
	return code
}
