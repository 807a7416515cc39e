package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

var (
	// urlName matches a parameter's name such as "url", "base_uri" or "pageURLs".
	urlName = regexp.MustCompile(`(?i:(?:^|[_-])ur[li]s?$)|[a-z]U(?i:r[li]s?)$`)
	// fetchers take each argument for a URL, unless it is an option or the value of one.
	fetchers = []string{"curl", "wget"}
	// fetcherOption matches an option of theirs whose value is not a URL.
	fetcherOption = regexp.MustCompile(`^-[a-zA-Z]*[AbdeFHoOPTuUwX]$|^--(?:data.*|form.*|json|header|output.*|request|user.*|cookie|referer|post-.*)$`)
	// urlProbes are values that send a request to another host or path. A pattern that takes one is too loose.
	urlProbes = []string{"a@b.example/../c?d#e", "https://b.example/c", "http://b.example/c"}
)

func checkURL(b *build, t *liveTool) {
	argv := t.argv()
	isFetcher := slices.Contains(fetchers, programName(t.can.Exec.Program))
	for i := 1; i < len(argv); i++ {
		isOperand := !strings.HasPrefix(argv[i].prefix, "-") && !fetcherOption.MatchString(argv[i-1].prefix)
		inURL := isFetcher && isOperand
		for _, piece := range argv[i].word {
			if piece.Param == "" {
				inURL = inURL || strings.Contains(piece.Text, "://")
				continue
			}
			p := t.param(piece.Param)
			namedAsURL := t.can.Network && urlName.MatchString(p.Name)
			if (inURL || namedAsURL) && canRedirect(p) {
				b.report("tool."+t.Name+".param."+p.Name, "Parameter %q of tool %q goes into a URL, and can be any text.", p.Name, t.Name)
			}
		}
	}
}

// canRedirect reports whether the parameter is free text whose patterns take one of the urlProbes.
// A max_length does not count, since a short value can redirect a request too.
func canRedirect(p policy.Param) bool {
	if p.Type != policy.TypeString || !isFreeText(p) {
		return false
	}
	patternsOnly := policy.Param{Name: p.Name, Pattern: p.Pattern, NotPattern: p.NotPattern}
	return slices.ContainsFunc(urlProbes, func(probe string) bool { return patternsOnly.Check(sample.String(probe)) == nil })
}
