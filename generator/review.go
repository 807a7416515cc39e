package generator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencegen/fencegen/dsl"
	"github.com/fencegen/fencegen/dsl/markdown"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// page is what POLICY.md says. All its text is Markdown, and a policy's own text is in code spans.
//
// Git must be able to merge a branch that adds a tool with one that adds a pattern, and get
// the page that generate would write. So the page has no counts and no padded columns, what
// it says of a tool does not repeat a root's patterns, and a line that depends on the tools
// is never next to one that depends on the patterns.
type page struct {
	Server string
	// Table says what each tool is in each mode of each environment.
	Table []string
	// Differences names the parts that are not the same in every environment.
	Differences []string
	Settings    []string
	Modes       []pageSection
	Roles       []pageSection
	Roots       []pageSection
	Upstreams   []pageSection
	Secrets     []pageSection
	Tools       []pageSection
	Resources   []pageSection
	Prompts     []pageSection
	Variables   []string
	// Each of these adds the section that explains a feature which the policy uses.
	HasChild      bool
	HasGit        bool
	HasSandbox    bool
	HasToolchains bool
	HasHistory    bool
	Gaps          []string
	Presets       []pageSection
}

// pageSection is a heading and the lines below it.
type pageSection struct {
	Heading string
	Lines   []string
}

// reviewPage returns the content of POLICY.md.
func reviewPage(config *dsl.Config) ([]byte, error) {
	presets := referencedPresets(config)
	var reviews []*buildReview
	for _, build := range config.Builds {
		review, err := newBuildReview(config, build, presets)
		if err != nil {
			return nil, fmt.Errorf("POLICY.md: build %s: %w", build.Policy.Build, err)
		}
		reviews = append(reviews, review)
	}

	settings := mergeBuilds(reviews, (*buildReview).serverFacts)
	modes := mergeBuilds(reviews, (*buildReview).modeFacts)
	roles := mergeBuilds(reviews, (*buildReview).roleFacts)
	roots := mergeBuilds(reviews, (*buildReview).rootFacts)
	upstreams := mergeBuilds(reviews, (*buildReview).upstreamFacts)
	secrets := mergeBuilds(reviews, (*buildReview).secretFacts)
	tools := mergeBuilds(reviews, (*buildReview).toolFacts)
	resources := mergeBuilds(reviews, (*buildReview).resourceFacts)
	prompts := mergeBuilds(reviews, (*buildReview).promptFacts)
	variables := mergeBuilds(reviews, (*buildReview).handlerVariableFacts)
	gaps := mergeBuilds(reviews, (*buildReview).gapFacts)

	// The server's line is always there, since builds differ in name. It keeps the roots apart from the tools.
	differences := slices.Concat(
		differingSections(roots),
		differingFacts("Server", settings),
		differingSections(modes),
		differingSections(roles),
		differingSections(upstreams),
		differingSections(secrets),
		differingSections(tools),
		differingSections(resources),
		differingSections(prompts),
		differingFacts("Variables", variables),
	)

	return execute("POLICY.md.tmpl", page{
		Server:        markdown.Code(reviews[0].policy.Server),
		Table:         stateTable(reviews),
		Differences:   differences,
		Settings:      listLines(settings, ""),
		Modes:         pageSections(modes),
		Roles:         pageSections(roles),
		Roots:         pageSections(roots),
		Upstreams:     pageSections(upstreams),
		Secrets:       pageSections(secrets),
		Tools:         pageSections(tools),
		Resources:     pageSections(resources),
		Prompts:       pageSections(prompts),
		Variables:     listLines(variables, ""),
		HasChild:      anyTool(reviews, func(can policy.Abilities) bool { return can.Upstream != nil && can.Exec != nil }),
		HasGit:        anyTool(reviews, func(can policy.Abilities) bool { return can.Git }),
		HasToolchains: anyTool(reviews, func(can policy.Abilities) bool { return can.Staged && len(can.Exec.Toolchains) > 0 }),
		HasSandbox:    slices.ContainsFunc(reviews, func(b *buildReview) bool { return hasStagedCommand(b.policy) }),
		HasHistory:    slices.ContainsFunc(reviews, func(b *buildReview) bool { return len(b.hasHistory) > 0 }),
		Gaps:          listLines(gaps, ""),
		Presets:       presetSections(presets),
	})
}

// anyTool reports whether some build has a tool with such abilities.
func anyTool(reviews []*buildReview, matches func(policy.Abilities) bool) bool {
	return slices.ContainsFunc(reviews, func(b *buildReview) bool {
		return slices.ContainsFunc(b.policy.Tools, func(tool policy.Tool) bool { return matches(tool.Abilities()) })
	})
}

// stateTable returns the lines of a table with a row for each tool, and a column for each mode of each build.
func stateTable(reviews []*buildReview) []string {
	header := []string{"Tool"}
	for _, review := range reviews {
		for _, mode := range review.policy.Modes {
			title := markdown.Cell(mode.Name)
			if len(reviews) > 1 {
				title = markdown.Cell(review.environment) + ": " + title
			}
			header = append(header, title)
		}
	}
	lines := []string{tableRow(header), "|" + strings.Repeat("---|", len(header))}
	for _, tool := range mergeBuilds(reviews, (*buildReview).toolNames) {
		cells := []string{markdown.Cell(tool.label)}
		for _, review := range reviews {
			cells = append(cells, review.stateCells(tool.label)...)
		}
		lines = append(lines, tableRow(cells))
	}
	return lines
}

func tableRow(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

// pageSections makes a heading of each fact, and a list of its items.
func pageSections(facts []mergedFact) []pageSection {
	var sections []pageSection
	for _, f := range facts {
		sections = append(sections, pageSection{Heading: f.text(), Lines: listLines(f.items, "")})
	}
	return sections
}

// listLines returns the facts as a nested list.
func listLines(facts []mergedFact, indent string) []string {
	var lines []string
	for _, f := range facts {
		line := indent + "- " + f.text()
		if f.value == "" && len(f.items) > 0 {
			line += ":"
		}
		lines = append(lines, line)
		lines = append(lines, listLines(f.items, indent+"  ")...)
	}
	return lines
}

// differingSections returns a line for each section that is not the same in every build.
func differingSections(sections []mergedFact) []string {
	var lines []string
	for _, section := range sections {
		if len(section.onlyIn) > 0 {
			lines = append(lines, "- "+section.text())
		} else {
			lines = append(lines, differingFacts(section.label, section.items)...)
		}
	}
	return lines
}

// differingFacts returns one line that names the facts that differ between builds, or no line if none does.
func differingFacts(heading string, facts []mergedFact) []string {
	var labels []string
	for _, f := range facts {
		// The variants of one fact are next to each other.
		isRepeat := len(labels) > 0 && labels[len(labels)-1] == f.label
		if f.differs() && !isRepeat {
			labels = append(labels, f.label)
		}
	}
	if len(labels) == 0 {
		return nil
	}
	return []string{"- " + heading + ": " + strings.Join(labels, "; ")}
}

// codeSpans returns the texts as code spans with commas between them.
func codeSpans[Text ~string](texts []Text) string {
	spans := make([]string, len(texts))
	for i, text := range texts {
		spans[i] = markdown.Code(string(text))
	}
	return strings.Join(spans, ", ")
}
