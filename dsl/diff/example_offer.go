package diff

// This file makes up and judges the examples that read a resource or get a prompt.

import (
	"path"
	"slices"

	"github.com/fencegen/fencegen/dsl/internal/offered"
	"github.com/fencegen/fencegen/dsl/sample"
	"github.com/fencegen/fencegen/templates/fence/policy"
)

// resourceCalls yields the arguments that read each of the hinted files.
func (m callMaker) resourceCalls(yield func(policy.JSON) bool) {
	if m.hint.onlyWrites || m.hint.content != "" {
		return
	}
	for _, file := range m.offeredFiles() {
		if !yield(policy.JSON(policy.URIArguments(m.tool.Resource.URI(file)))) {
			return
		}
	}
}

// offeredFiles returns paths in the resource's root that its glob matches.
// If the hint is about a root inside that one, the paths lead into the inner root's folder.
func (m callMaker) offeredFiles() []string {
	resource := m.tool.Resource
	own := m.side.Root(resource.Root)
	if m.hint.root == nil || m.hint.root == own && len(m.hint.files) == 0 {
		return unique(slices.Concat(offered.Samples(resource), filesNear(resource, m.plainNames(own))))
	}
	if m.hint.root == own {
		return filesNear(resource, m.hint.files)
	}
	unmounted := *m.hint.root
	unmounted.Mount = ""
	folder, isInside := m.relativeSpelling(&unmounted)
	if !isInside {
		return nil
	}
	files := m.hint.files
	if len(files) == 0 {
		files = []string{exampleName}
	}
	return filesNear(resource, texts(files, func(file string) string { return path.Join(folder, file) }))
}

// filesNear is [offered.Near] for the first of the files, since each gives many paths.
func filesNear(resource *policy.Resource, files []string) []string {
	const maxFiles = 32
	return offered.Near(resource, files[:min(len(files), maxFiles)])
}

// withSampleURIs returns a copy of a prompt's tool, in which each parameter that holds a whole URI has one as its example.
// It returns any other tool as it is.
func (s side) withSampleURIs(tool *policy.Tool) *policy.Tool {
	if tool.Prompt == nil {
		return tool
	}
	var uris []policy.JSON
	for i := range s.Resources {
		for _, file := range offered.Samples(&s.Resources[i]) {
			uris = append(uris, sample.String(s.Resources[i].URI(file)))
		}
	}
	filled := *tool
	filled.Params = slices.Clone(tool.Params)
	for i := range filled.Params {
		param := &filled.Params[i]
		isURI := slices.ContainsFunc(tool.Prompt.Attach, func(uri policy.Word) bool { return len(uri) == 1 && uri[0].Param == param.Name })
		if !isURI || param.Example != "" {
			continue
		}
		if first := slices.IndexFunc(uris, func(uri policy.JSON) bool { return sample.Accepts(param, uri) }); first >= 0 {
			param.Example = uris[first]
		}
	}
	return &filled
}

// scopesFor returns the scopes that the tool needs, and for a prompt also those of each resource that it may attach.
func (s side) scopesFor(tool *policy.Tool) []string {
	if tool.Prompt == nil {
		return tool.Scopes
	}
	scopes := slices.Clone(tool.Scopes)
	for _, resource := range offered.Attachable(s.Policy, tool.Prompt) {
		scopes = append(scopes, resource.Scopes...)
	}
	return scopes
}

// refusesAttachment reports whether the example's caller could not read one of the files that the prompt sends with the call.
func (s side) refusesAttachment(e *Example, mode string, prompt *policy.Prompt, call *policy.Call) bool {
	for _, uri := range prompt.Attachments(call.Texts()) {
		resource := s.ResourceOf(uri)
		if resource == nil {
			return true
		}
		read := *e
		read.Tool = s.ResourceTool(resource).Name
		read.Args = policy.URIArguments(uri)
		if s.refuses(&read, mode) {
			return true
		}
	}
	return false
}
