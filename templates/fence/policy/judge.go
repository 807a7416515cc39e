package policy

import "fmt"

// Call is a call that has passed every check that the policy decides.
type Call struct {
	*Arguments
	// Resolved has the outcome of each of the arguments' paths.
	Resolved map[*Value]Path
}

// Resolver resolves one path of a call.
type Resolver func(sent string, access Access) (Path, *Refusal)

// Admit checks a call to a live tool: its arguments, then every path in them.
func (r *Reach) Admit(raw []byte, resolve Resolver) (*Call, *Refusal) {
	arguments, refusal := r.tool.ParseArguments(raw)
	if refusal != nil {
		return nil, refusal
	}
	call := &Call{Arguments: arguments, Resolved: make(map[*Value]Path, len(arguments.Paths))}
	for _, value := range arguments.Paths {
		if call.Resolved[value], refusal = resolve(r.spelling(value), value.Access); refusal != nil {
			return call, refusal
		}
	}
	for _, param := range r.tool.Parameters() {
		if text, file := call.Fields[param.Name], call.Fields[param.Fills]; text != nil && file != nil {
			if refusal := call.Resolved[file].CheckContent(text.Text); refusal != nil {
				return call, refusal
			}
		}
	}
	return call, nil
}

// spelling puts a relative default, such as ".", under the mount that a client would have to name.
func (r *Reach) spelling(value *Value) string {
	if !value.Defaulted || len(r.areas) == 0 || r.areas[0].Root.Mount == "" || isRooted(value.Text) {
		return value.Text
	}
	if value.Text == "." {
		return r.areas[0].Root.Mount
	}
	return Join(r.areas[0].Root.Mount, value.Text)
}

// Judge returns the verdict on one call from the policy's text alone: it
// assumes no links and a working sandbox. A nil refusal allows the call, once
// the user has approved it if the tool asks for that.
func (p *Policy) Judge(site Site, g Grant, tool string, args []byte) (*Refusal, error) {
	t := p.Tool(tool)
	if t == nil {
		return nil, fmt.Errorf("%s has no tool %s", p.Build, quote(tool))
	}
	layout, err := p.Layout(site)
	if err != nil {
		return nil, err
	}
	_, refusal := layout.Judge(t, g, args)
	return refusal, nil
}

// Layout places each root where the policy's text puts it.
func (p *Policy) Layout(site Site) (*Layout, error) {
	places := make([]Place, len(p.Roots))
	for i := range p.Roots {
		places[i] = Place{Root: &p.Roots[i], Dir: site.Expand(p.Roots[i].Path)}
	}
	return NewLayout(site.Home, places)
}

// Judge is [Policy.Judge] for many calls on one layout.
func (l *Layout) Judge(t *Tool, g Grant, args []byte) (*Call, *Refusal) {
	if refusal := t.Refused(g); refusal != nil {
		return nil, refusal
	}
	reach := l.Reach(t, g)
	return reach.Admit(args, func(sent string, access Access) (Path, *Refusal) {
		return reach.Resolve(sent, access, nil)
	})
}
